"""What turns cost: the ledger, budgets and reports."""
