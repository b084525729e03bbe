"""Every page, heading and source file that the code or the prose points to exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("benchmarks", "certify", "docs", "examples", "proofs", "tests")
PAGES = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]
SOURCES = [source for folder in FOLDERS for source in (ROOT / folder).rglob("*.py")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_path_from_the_top_exists():
    path = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.-]*(?:\.md|\.py|/)(?![\w<*])")
    named = [(file, name) for file in PAGES + SOURCES for name in path.findall(file.read_text("utf-8"))]
    assert len(named) > 100
    assert [(str(file.relative_to(ROOT)), name) for file, name in named if not (ROOT / name).exists()] == []


def test_every_link_leads_to_a_file_and_a_heading():
    link, broken = re.compile(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)"), []
    for page in PAGES:
        for name, heading in link.findall(page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (heading and heading not in anchors(target)):
                broken.append((str(page.relative_to(ROOT)), name, heading))
    assert broken == []


def test_every_step_has_its_proof():
    kernel = "".join(source.read_text("utf-8") for source in (ROOT / "certify/kernel").rglob("*.py"))
    proofs = "".join((ROOT / "proofs" / page).read_text("utf-8") for page in ("calculus.md", "paper-steps.md"))
    headings = " ".join(re.findall(r"^### .*", proofs, re.MULTILINE))
    steps = set(re.findall(r"^@step\ndef (\w+)", kernel, re.MULTILINE))
    assert "trivial" in steps
    assert steps <= set(re.findall(r"`(\w+)`", headings))
