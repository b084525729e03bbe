"""Solvers find witnesses. Nothing here is trusted: a solver that is wrong or is stopped early only loses width.

A solver is a function `solve(ledger, budget)`. It submits proofs to the ledger as it finds them, and returns when
it has nothing more to gain or the budget is spent. It may be called again with more time.
"""
