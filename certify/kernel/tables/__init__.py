"""The table machine: six instructions on log tables, from which every kind of elimination is put together."""
