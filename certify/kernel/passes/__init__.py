"""Trusted passes and kernels that rules share with each other and with their solvers."""
