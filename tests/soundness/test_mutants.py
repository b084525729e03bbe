"""The list of harmless mutants keeps up with the source."""

from benchmarks.mutants import all_mutants, harmless_names


def test_every_mutant_that_is_called_harmless_exists():
    assert harmless_names() <= {mutant.name for mutant in all_mutants()}
