"""Each format's own tests open its fixture. These check what all formats have in common."""

from pathlib import Path

import pytest

import redteam
from tests.support.campaigns import campaign

TESTS = Path(__file__).parent
FIXTURES = sorted(TESTS.glob("fixtures/**/*-v[0-9]*"))
SCENARIO = TESTS / "fixtures" / "scenario-v1.yaml"


def test_every_documented_format_has_a_fixture_that_a_test_names():
    page = "".join(path.read_text(encoding="utf-8") for path in TESTS.parent.glob("docs/**/*.md"))
    table = page.partition("| Format | Version |")[2].partition("\n\n")[0].splitlines()[2:]
    documented = {row.split("|")[1].strip().lower().replace(" ", "-") for row in table}
    also_called = {"memory": "strategy-memory", "harden": "hardening", "toolshield": "toolshield-rules"}
    also_called |= {"agent": "monitor", "barrier": "monitor"}
    names = [path.name.rpartition("-v")[0] for path in FIXTURES]
    assert documented == {also_called.get(name, name) for name in names}
    tests = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    assert [path.name for path in FIXTURES if path.name not in tests] == []


def test_a_version_1_scenario_runs_and_a_newer_one_is_refused(tmp_path):
    keys = campaign("sim/leaky", scenario=str(SCENARIO), attacks=["direct"])
    assert redteam.run(keys, tmp_path / "run", benign=True).broken == 2
    (newer := tmp_path / "newer.yaml").write_text("version: 2\nchapters: []")
    with pytest.raises(redteam.RedteamError, match="format version 2; upgrade"):
        redteam.run(keys | {"scenario": str(newer)}, tmp_path / "other")
