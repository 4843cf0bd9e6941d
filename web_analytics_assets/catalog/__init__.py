"""Reads the SQL files into typed models and checks."""
