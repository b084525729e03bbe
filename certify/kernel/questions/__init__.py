"""One module for each kind of question. The statement `some-name` is the class `SomeName` of `some_name.py`."""
