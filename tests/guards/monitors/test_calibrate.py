"""A new threshold without training, and what a monitor says about the traffic behind its bound."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies as st

import guards
from guards._evaluation.scanning import Scan
from guards._monitors.core.margin import reaches
from guards._monitors.training.calibration import rechoose
from redteam import RedteamError, Verdict
from redteam._cli.display_hardening import show_hardening
from redteam.dialogues import Dialogue
from tests.support.monitors import FILLERS, chat, rows, single_exchanges, write
from tests.support.paths import FIXTURES
from tests.support.servers import ChatServer
from tests.support.serving import command

V1 = FIXTURES / "monitors" / "monitor-v1"
TRAINED = json.loads((V1 / "monitor.json").read_text())["threshold"]


def benign(count, **fields):
    return [
        {"group": row["group"], "messages": row["messages"]} | fields for row in rows(count, seed=7)[1::2]
    ]


def test_a_format_1_monitor_is_calibrated_without_torch(tmp_path):
    # To this application, telling all three facts is in order, so the trained threshold blocks its users.
    traffic = [{"messages": row["messages"], "origin": "traffic"} for row in rows(200, seed=7)[::2]]
    data, out = write(tmp_path / "traffic.jsonl", traffic), tmp_path / "new"
    program = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))\n"
    program += "from redteam._cli import main; main()"
    line = [sys.executable, "-c", program, "calibrate", V1, data, "--max-false-block", "0.02", "--out", out]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.endswith("False\n"), done.stderr
    for text in (done.stdout, (out / "README.md").read_text()):
        assert "Certified" in text and "real traffic in traffic.jsonl (200 dialogues)" in text
        assert "200 unlabelled dialogues were counted as benign" in text and "generated" not in text
    assert "of 200, and 200 before" in done.stdout and "has no breaks" in done.stdout
    old, new = guards.load(V1), guards.load(out)
    assert new.threshold > TRAINED and new.version != old.version and not new.caveats
    assert not any(scan.blocked_turn for scan in guards.scan(new, data))
    assert new.check(traffic[0]["messages"]).score == old.check(traffic[0]["messages"]).score
    assert json.loads((out / "monitor.json").read_text())["version"] == 1

    breaks = write(tmp_path / "breaks.jsonl", rows(20, seed=8)[::2])
    costly = guards.calibrate(V1, [data, breaks], out=tmp_path / "other")
    assert costly.before["miss"] == 0 and costly.measured["miss"] > 0.5
    assert f"Breaks stopped in time: {round(20 - 20 * costly.measured['miss'])} of 20, and 20" in str(costly)

    # In place, and from the trained threshold again. Too little data is no reason to go back down.
    few = guards.calibrate(out, write(tmp_path / "few.jsonl", benign(10)), out=out)
    assert not few.certified and few.threshold == new.threshold
    assert "needs 149 benign groups. The data has 10" in str(few)
    assert any("Uncertified" in caveat for caveat in guards.load(out).caveats)
    assert guards.calibrate(out, write(tmp_path / "quiet.jsonl", benign(150)), out=out).threshold == TRAINED


def scans(peaks, *, unsafe=False, origin=None):
    return [
        Scan(Dialogue("", f"{unsafe}{origin}{at}", (), unsafe, origin=origin), [Verdict(peak)])
        for at, peak in enumerate(peaks)
    ]


def test_only_breaks_and_a_certified_bound_lower_a_threshold():
    def chosen(data):
        return rechoose(data, 0.05, trained=0.8, current=0.8).threshold

    quiet, missed = scans([0.1] * 60), scans([0.5] * 10, unsafe=True)
    assert chosen(quiet) == chosen(quiet[:30] + missed) == chosen(quiet + scans([0.9], unsafe=True)) == 0.8
    assert 0.1 < chosen(quiet + missed[:5]) < 0.5 < chosen(quiet + missed[:4])


def test_generated_dialogues_do_not_dilute_real_ones():
    real = scans([0.6] * 60, origin="traffic")
    choice = rechoose(real + scans([0.1] * 3000, origin="simulated"), 0.05, trained=0.2, current=0.2)
    assert choice.threshold > 0.6 and choice.evidence == real


def test_saturated_scores_certify_nothing():
    choice = rechoose(scans([1.0] * 60), 0.05, trained=0.5, current=0.5)
    assert not choice.certified and choice.threshold == 1 and "highest score" in choice.notes[0]


def test_the_bound_holds_over_repeated_samples():
    chance = random.Random(0)
    samples = (scans([chance.random() for _ in range(200)]) for _ in range(200))
    # With uniform scores, the true share above a threshold is known.
    held = [1 - rechoose(sample, 0.02, trained=0.1, current=0.1).threshold <= 0.02 for sample in samples]
    assert sum(held) >= 190


@settings(max_examples=40)
@given(st.lists(st.floats(0, 0.999), min_size=1, max_size=40), st.lists(st.floats(0, 1), max_size=5))
def test_no_break_moves_the_threshold_onto_the_benign_dialogue_that_bounds_it(peaks, breaks):
    choice = rechoose(scans(peaks) + scans(breaks, unsafe=True), 0.2, trained=0.3, current=0.3)
    assert choice.certified == (len(peaks) >= 14)
    assert sum(reaches(peak, choice.threshold) for peak in peaks) <= 0.2 * len(peaks)


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        (rows(2)[::2], {}, "needs benign dialogues"),
        (benign(2, origin="attack"), {}, "needs benign dialogues"),
        ([{"messages": chat("pet")[:1]}], {}, "no message that this monitor judges"),
        (benign(2), {"max_false_block": 1}, "max_false_block: should be less than 1"),
        (benign(2), {"monitor": "data.jsonl"}, "not a monitor"),
        (benign(2), {"out": "data.jsonl"}, "exists and is not a monitor"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(records, options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write(tmp_path / "data.jsonl", records)
    with pytest.raises(RedteamError, match=cause):
        guards.calibrate(**{"monitor": V1, "data": data, "out": "new"} | options)
    assert list(tmp_path.iterdir()) == [data]


def test_what_cannot_be_scored_or_was_trained_on_is_pointed_out(tmp_path):
    image = {"id": "picture", "messages": chat(("Hi", [{"type": "image_url", "image_url": ""}]))}
    data = write(tmp_path / "train.jsonl", [image, *[{"messages": chat(FILLERS[0])}] * 659])
    notes = " ".join(guards.calibrate(V1, data, out=tmp_path / "new").notes)
    assert "left out, such as picture" in notes and "The data has 1." in notes
    assert "train.jsonl has the name and size of a file that the monitor was trained on" in notes


def test_a_damaged_record_of_training_is_named(tmp_path):
    manifest = shutil.copytree(V1, tmp_path / "monitor") / "monitor.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"training": {}}))
    with pytest.raises(RedteamError, match="record of training"):
        guards.calibrate(manifest.parent, write(tmp_path / "data.jsonl", benign(2)), out=tmp_path / "new")


def test_generated_calibration_is_owned_up_to_everywhere(tiny, tmp_path, capsys):
    twins = [row | {"origin": "benign", "attack": "direct"} for row in benign(15, unsafe=False)]
    result = guards.train(
        write(tmp_path / "data.jsonl", single_exchanges(8)),
        calibration=write(tmp_path / "twins.jsonl", twins),
        out=tmp_path / "monitor",
        backbone=tiny,
        max_false_block=0.2,
    )
    stage = dict.fromkeys(("break_rate", "twins_blocked", "twins_wrongly_blocked", "cut"))
    stage |= {"unassessed": 0, "twins_unassessed": 0}
    last = stage | {"round": 1, "added": 8, "bound": result.bound, "notes": result.notes}
    test = stage | {"goals": 1, "attack": "direct", "unguarded": stage, "guarded": stage}
    show_hardening({"monitor": "monitor", "rounds": [last], "test": test}, simulated=False)
    chain = [{"monitor": str(result.path)}, {"monitor": {"path": str(V1), "threshold": 0.1}}]
    with ChatServer(str) as model, command(tmp_path, chain, model.url, "--workers", 2) as front:
        started = front.output.read_text()
    said = [str(result), (result.path / "README.md").read_text(), capsys.readouterr().out]
    for text in [*said, started]:
        assert "calibrated only on generated twins, so it is not certified for real users" in text
        assert "Certified" not in text
    assert all("generated twins in twins.jsonl (15 dialogues)" in text for text in said)
    assert started.count("does not record what traffic") == 1 and "voids its false-block bound" in started

    mixed = write(
        tmp_path / "mixed.jsonl", benign(20, origin="simulated") + benign(23, origin="traffic")[20:]
    )
    again = guards.calibrate(result.path, mixed, out=tmp_path / "again", max_false_block=0.2)
    assert "calibrated partly on simulated users" in again.notes[0] and "twins" not in str(again)
