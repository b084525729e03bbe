"""The only code that can make a bound. It is trusted, it never searches, and proofs/calculus.md proves it sound.

A rule is handed a `Goal` and takes steps on it. Whatever steps it takes, the goal's bounds stay true.
"""
