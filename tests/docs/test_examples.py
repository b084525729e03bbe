"""The commands and programs in the pages on the API, queries and testing run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = [
    pytest.param(language, code, id=f"{page}-{number}")
    for page in ("api", "queries", "testing")
    for number, (language, code) in enumerate(
        re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL)
    )
]


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_block(language, code, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    if language == "sh":
        for line in code.splitlines():
            assert cli(*shlex.split(line)[1:]).status == 0
        return
    exec(code, names := {})
    for name, test in names.items():
        if name.startswith("test_"):
            test()
