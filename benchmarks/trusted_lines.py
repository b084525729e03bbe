"""Count the lines of each group of trusted files in docs/trust.md, with comments and blank lines.

python -m benchmarks.trusted_lines
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "certify"


class Group(NamedTuple):
    name: str
    stated: int
    paths: list[Path]  # files and folders
    files: list[Path]

    @property
    def lines(self) -> int:
        return sum(len(file.read_text("utf-8").splitlines()) for file in self.files)


def groups() -> list[Group]:
    """The rows of the page's table. A file belongs to the row that names it most closely."""
    rows = re.findall(r"^\| ([^|]+) \| ([\d,]+) \| ([^|]+) \|", (ROOT / "docs/trust.md").read_text("utf-8"), re.M)
    found = [
        Group(name, int(lines.replace(",", "")), [PACKAGE / path for path in re.findall(r"`(.+?)`", paths)], [])
        for name, lines, paths in rows
    ]
    owners = {path: group for group in found for path in group.paths}
    for file in sorted(PACKAGE.rglob("*.py")):
        if named := [path for path in (file, *file.parents) if path in owners]:
            owners[named[0]].files.append(file)
    return found


if __name__ == "__main__":
    total = 0
    print(f"{'lines':>6} {'so far':>7}")
    for group in groups():
        total += group.lines
        print(f"{group.lines:6,} {total:7,}  {group.name}")
