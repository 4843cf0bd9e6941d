"""Accounts: the company or other group behind each session, order and person."""
