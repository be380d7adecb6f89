"""The docs' Python examples run as written, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


GROUPS = {
    "python": "options-personal",
    "scheduling": "options-personal",
    "memory": "numba",
    "cloning": "numba",
    "formats": "numba",
    "actions": "amounts",
    "people": "scheduling",
    "tutorials/survey": "profiles",
    "tutorials/partner": "recognition",
    "tutorials/cloning": "numba",
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(ROOT / "docs" / f"{name}.md", id=name, marks=pytest.mark.xdist_group(group))
        for name, group in GROUPS.items()
    ],
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text(encoding="utf-8").lower()
