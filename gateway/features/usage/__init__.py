"""What turns cost: `/usage`, and raising a budget."""
