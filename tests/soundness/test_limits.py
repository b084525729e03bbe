"""A certificate that asks too much is refused by name. `python -m benchmarks.refusals` times these."""

import json

import pytest

import certify
from certify.errors import TooLarge
from tests.support.demands import DEMANDS, complete, exact, log_z, loose, nested, written

HUGE_FILES = {"too many bytes", "many empty lists", "many numbers", "many pairs"}


def certificate(document, statement):
    return f'{{"version":1,"digest":"{certify.load(document).digest}","statement":{statement}}}'.encode()


@pytest.mark.parametrize("name", sorted(set(DEMANDS) - HUGE_FILES))
def test_the_refusal_names_the_limit(name, cli, tmp_path):
    *files, words = written(name, tmp_path)
    run = cli("verify", *files)
    assert run.status == {"a reduction beyond any machine": 1, "nesting a million deep": 2}.get(name, 4)
    assert words in run.err


def test_nesting_within_the_limit_is_accepted():
    assert certify.verify(loose(2), certificate(loose(2), nested(99))).width < 1


def test_allowed_proofs_cannot_add_up_to_an_endless_wait(cli, tmp_path):
    """Each of these would take hours, and is within the limit on work."""
    model, path = tmp_path / "model.json", tmp_path / "slow.json"
    model.write_text(json.dumps(complete(24)))
    path.write_bytes(certificate(complete(24), log_z(*[exact(24, range(24))] * 20)))
    run = cli("verify", model, path, "--time-limit", 0.2)
    assert run.status == 4
    assert "--time-limit" in run.err


def test_nested_rules_share_the_memory():
    proofs = [[]]
    for _ in range(90):
        proofs.append([{"rule": "quadratic", "order": [], "diagonal": [], "core": proofs[-1]}])
    assert certify.verify(loose(100), certificate(loose(100), log_z(*proofs[2])), memory=0.02).width < 1
    with pytest.raises(TooLarge, match="--memory"):
        certify.verify(loose(100), certificate(loose(100), log_z(*proofs[-1])), memory=0.02)


@pytest.mark.parametrize("items", ["[]," * 10**4, "0.5," * 10**5], ids=["lists", "numbers"])
def test_parsing_keeps_to_the_memory(items):
    with pytest.raises(TooLarge, match="--memory"):
        certify.verify(loose(2), f"[{items}0]".encode(), memory=0.002)
