"""A test of containment that passes on the trivial interval tests nothing."""

import subprocess
import sys
from xml.etree import ElementTree


def test_every_test_of_containment_fails_without_solvers(request, tmp_path):
    command = [sys.executable, "-m", "pytest", "--without-solvers", "-m", "containment", "--tb=no"]
    command += [
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'temporary'}",
        f"--junitxml={tmp_path / 'report.xml'}",
    ]
    run = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    cases = list(ElementTree.parse(tmp_path / "report.xml").iter("testcase"))
    assert len(cases) > 100
    # A crash would be no sign that the test asks for a proof.
    assert [f"{case.get('classname')}.{case.get('name')}" for case in cases if not failed_an_assertion(case)] == []


def failed_an_assertion(case):
    failure = case.find("failure")
    return failure is not None and failure.get("message").startswith(("assert", "AssertionError", "Failed: DID NOT"))
