"""The pages' links lead somewhere, and so do the names of pages in the rest of the checkout."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These keep files as they were written, with the names that the pages had then.
FROZEN = ("tests/stored/", "reports/")


def prose(page: Path) -> str:
    """The page without its blocks of code."""
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def links(page: Path) -> list[str]:
    text = re.sub(r"`[^`]*`", "code", prose(page))
    return re.findall(r"\]\(([^)\s]+)[^)]*\)", text) + re.findall(r"^\[[^\]]+\]: +(\S+)", text, re.M)


def anchors(page: Path) -> set[str]:
    """Those that GitHub gives the headings. It numbers a heading that comes again."""
    counts = Counter(
        re.sub(r"[^\w\- ]", "", re.sub(r"\]\([^)]*\)", "", heading).lower()).replace(" ", "-")
        for heading in re.findall(r"^#{1,6} +(.*\S)", prose(page), re.M)
    )
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def resolves(link: str, page: Path) -> bool:
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    if parts.fragment and target.suffix == ".md" and target.is_file():
        return unquote(parts.fragment) in anchors(target)
    return target.exists()


@pytest.mark.parametrize("page", PAGES, ids=[str(page.relative_to(ROOT)) for page in PAGES])
def test_links_and_anchors_resolve(page: Path) -> None:
    broken = [link for link in links(page) if not resolves(link, page)]
    assert not broken, "\n".join(["these lead nowhere:", *broken])


def test_pages_named_in_tracked_files_exist() -> None:
    if not (ROOT / ".git").exists():
        pytest.skip("only a git checkout says which files are tracked")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    missing = [
        f"{name}: {page}"
        for name in tracked
        if not name.startswith(FROZEN) and (ROOT / name).is_file()
        for page in re.findall(r"\bdocs/[\w/-]+\.md\b", (ROOT / name).read_text("utf-8", "replace"))
        if not (ROOT / page).is_file()
    ]
    assert not missing, "\n".join(["these pages do not exist:", *missing])
