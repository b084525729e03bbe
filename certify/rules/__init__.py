"""Rules turn compact witnesses into steps of the kernel. Nothing here is trusted: a fault can only lose width.

The rule `some-name` is the class `SomeName` of `some_name.py`, and has a page of its name in proofs/rules/.
"""
