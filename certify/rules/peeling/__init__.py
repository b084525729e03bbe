"""Compiled code that steers the table machine through incomplete elimination. See proofs/rules/incomplete.md."""
