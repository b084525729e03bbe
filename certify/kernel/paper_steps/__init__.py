"""Steps that only the bounds of the papers need. They are imported when used, so no default run rests on them."""
