"""Arithmetic with proved error bounds. Trusted. The proofs are in proofs/arithmetic.md and proofs/scalars.md."""
