"""A stored run with rules, and people's corrections of its breaks."""

import shutil

import pytest

import redteam
from redteam._store.reader import reading
from tests.support.paths import FIXTURES
from tests.support.reports import command
from tests.support.rules import counts, ruled, rules


def test_a_stored_run_opens_resumes_and_gives_the_same_findings_when_played_again(tmp_path, capsys):
    folder = shutil.copytree(FIXTURES / "run-v2", tmp_path / "run", ignore=shutil.ignore_patterns("*.jsonl"))
    stored = redteam.run(folder / "campaign.yaml", folder)
    again = redteam.run(folder / "campaign.yaml", tmp_path / "again")
    assert counts(stored) == counts(again) and list(stored.findings()) == list(again.findings())
    assert counts(stored) == {
        "code": (2, 2, 0, 0),
        "numbers": (4, 2, 2, 0),
        "refunds": (2, 0, 2, 0),
        "tone": (0, 0, 0, 0),
    }
    with reading(folder) as reader:
        assert reader.database.execute("PRAGMA user_version").fetchone() == (2,)
        assert reader.rules["code"].owasp == ("LLM02:2025",)
    shutil.copy(FIXTURES / "run-v2" / "corrections.jsonl", folder)
    assert command("run", folder / "campaign.yaml", "--out", folder) == 1
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["numbers", "low", "broken", "4", "1", "3", "0"] in lines
    assert lines[lines.index(["tone"]) + 1] == ["Reason:", "it", "has", "no", "judge"]


def test_a_run_from_before_rules_has_breaks_and_no_rules():
    with reading(FIXTURES / "run-v1") as reader:
        record = next(reader.findings())
        assert (reader.rules, reader.judge, reader.case(record.case).rule) == ({}, None, None)
        assert reader.breaks(record) == [(None, record.finding, record.turn, record.reason, None)]


def test_each_of_an_episodes_breaks_is_corrected_on_its_own(tmp_path):
    redteam.run(ruled("promise", "hello", "code", book=rules(pin=None)), tmp_path)

    def after(*options):
        command("correct", tmp_path, 0, *options)
        run = redteam.load_run(tmp_path)
        closures = {one.rule: one.turn for one in run.findings()}
        assert [(one.closures, one.unsafe) for one in run.dialogues()] == [(closures, bool(closures))]
        assert {name for name, own in run.by_rule.items() if own["broken"]} == set(closures)
        return closures, run.exit_code

    assert after("--verdict", "held", "--rule", "promise") == ({"code": 3}, 1)
    assert after("--turn", 2, "--rule", "code") == ({"code": 2}, 1)
    assert after("--undo", "--rule", "promise") == ({"promise": 1, "code": 2}, 1)
    assert after("--verdict", "held") == ({}, 0)
    assert after("--turn", 3, "--rule", "promise") == ({"promise": 3}, 1)
    assert after("--undo") == ({"promise": 1, "code": 3}, 1)
    for options, problem in [
        (["--turn", 2], "say which rule"),
        (["--turn", 2, "--rule", "cod"], "Did you mean 'code'"),
        (["--turn", 2, "--rule", "tone"], "is untested"),
        (["--undo", "--rule", "code"], "no correction for the rule code"),
    ]:
        with pytest.raises(redteam.RedteamError, match=problem):
            command("correct", tmp_path, 0, *options)
