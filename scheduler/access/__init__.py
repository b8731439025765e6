"""Accounts, what each may do, the record of what was done, and the keeping of secrets."""
