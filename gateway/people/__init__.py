"""People, their accounts and rights, the roster of workstations, and the audit."""
