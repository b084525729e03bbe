"""Sums of products of tables, two at a time along a tree. See proofs/calculus.md."""
