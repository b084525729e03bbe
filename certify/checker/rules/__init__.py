"""One module for each rule. The rule `some-name` is the class `SomeName` of `some_name.py`.

Its statement, witness and proof are in proofs/some-name.md.
"""
