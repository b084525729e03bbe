"""The Python API: one module for each question that a user can ask."""
