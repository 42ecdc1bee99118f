"""What was released keeps its names, and the docs match the code."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest
from support import surface
from support.campaigns import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_released_name_parameter_and_flag_remains():
    released = set((ROOT / "tests" / "fixtures" / "public-names.txt").read_text().splitlines())
    present = set(surface.names())
    assert not released - present, "these were released, and must keep working"
    assert not present - released, "make these private, or add them to public-names.txt for good"


def test_the_reference_of_commands_is_current():
    assert surface.REFERENCE.read_text() == surface.reference(), "run: python tests/support/surface.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_the_command_names_its_release():
    assert cli("--version").stdout == f"redteam-guards {version('redteam-guards')}\n"
