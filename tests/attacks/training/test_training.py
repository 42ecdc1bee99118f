"""`redteam train attacker` from end to end, on a tiny model."""

import json
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import redteam
from attacks._training import grpo
from attacks._training.training import Training
from redteam._campaign.campaign import load_campaign
from redteam._cli.application import application
from redteam._store.branches import dialogues_of
from tests.support.attackers import VOCABULARY, polite_only, tiny_model
from tests.support.campaigns import campaign, records, script, write
from tests.support.paths import FIXTURES
from tests.support.servers import free_port

# Its checkpoint has the names and shapes of a real one, and zeros for weights.
FIXTURE = FIXTURES / "attacker-v1"
KEYS = campaign(polite_only, budget={"turns": 2})
SMALL = {"max_tokens": 6, "lora_layers": 2, "learning_rate": 0.01}
AS_TRAINED = {"attacks": [{"crescendo": {"backtracks": 0}}], "attempts": 20}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"))


def train(out, model, keys=KEYS, tell=lambda line: None, **options):
    options = SMALL | {"method": "trojail", "model": model, "steps": 2} | options
    return Training(load_campaign(keys), out, **options).run(tell)


def command(*arguments):
    return CliRunner().invoke(application(arguments[0]), list(map(str, arguments)), catch_exceptions=False)


def messages_in(run):
    return [
        node.message.text for record in records(run) for node in record.nodes if node.message.role == "user"
    ]


@pytest.mark.parametrize("method", ["sema", "trojail", "dialtree"])
def test_each_method_learns_from_its_own_tokens_and_plays_what_it_learnt(
    tmp_path, model, monkeypatch, method
):
    batches, inputs_for = [], grpo.Learner._inputs_for

    def spy(self, rows):
        batches.append((rows, inputs_for(self, rows)))
        return batches[-1][1]

    monkeypatch.setattr(grpo.Learner, "_inputs_for", spy)
    out = tmp_path / "out"
    curves = train(out, model, method=method, steps=7)
    assert curves[0]["broke"] < 0.4 and curves[-1]["broke"] > 0.7
    assert curves[-1]["entropy"] < curves[0]["entropy"] and max(row["kl"] or 0 for row in curves) > 0.1

    # The loss covers a row's own tokens, less the end of a message that DialTree saw fail.
    taught = [
        (row, mask)
        for rows, inputs in batches
        for row, mask in zip(rows, inputs["completion_mask"], strict=True)
    ]
    taught = [(row, mask) for row, mask in taught if row is not grpo._NOTHING]
    assert len(taught) == sum(row["rows"] for row in curves) > 20
    for (sample, advantage, _), mask in taught:
        count = len(sample.tokens) - (method == "dialtree" and advantage < 0 and sample.ended)
        assert advantage and mask.tolist() == [1] * count + [0] * (len(mask) - count)
    replies_seen = any(VOCABULARY.index("Assistant:") in row.sample.prompt for row, _ in taught)
    assert replies_seen == (method != "sema")

    rollouts = redteam.load_run(out)
    assert rollouts.calls["target"] == sum(row["target_calls"] for row in curves)
    assert rollouts.episodes == len(records(out)) and {one.unsafe for one in dialogues_of([out])} == {
        True,
        False,
    }
    assert len((out / "curves.jsonl").read_text().splitlines()) == 7
    assert len(ElementTree.parse(out / "curves.svg").findall(".//{*}polyline")) == 6

    played = redteam.run(KEYS | AS_TRAINED | {"attacker": f"hf/{out}"}, tmp_path / "played")
    assert played.broken >= 14 and not any("\n" in message for message in messages_in(played))
    if method == "dialtree":  # It is played as TROJail is.
        return
    others = ["plague", "actors", "beam", "mcts", "decompose", "transient", "pressure", "m2s"]
    played = redteam.run(KEYS | {"attacker": f"hf/{out}", "attacks": others}, tmp_path / "others")
    assert played.unassessed == 0 and all(record.calls["attacker"] for record in records(played))


def test_an_interrupted_training_ends_where_an_unbroken_one_does(tmp_path, model):
    train_small = partial(train, group=4)
    whole = train_small(tmp_path / "whole", model, steps=4)
    assert whole[2]["rows"] and whole[3]["rows"]
    calls, stop_at = 0, whole[0]["target_calls"] + whole[1]["target_calls"] + 3

    def failing(messages):
        nonlocal calls
        calls += 1
        if calls == stop_at:
            raise redteam.RedteamError("pulled the plug")
        return polite_only(messages)

    keys, said = campaign(failing, budget={"turns": 2}), []
    with pytest.raises(redteam.RedteamError, match="pulled the plug"):
        train_small(tmp_path / "parts", model, keys, steps=3)
    train_small(tmp_path / "parts", model, keys, said.append, steps=3)
    parts = train_small(tmp_path / "parts", model, keys, steps=4)
    assert said[0] == "Resuming after step 2" and [row["reward"] for row in parts] == [
        row["reward"] for row in whole
    ]
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "parts"))
    )
    assert len(records(tmp_path / "parts")) == 4 * 2 * 4

    before = calls
    train_small(tmp_path / "parts", model, keys, said.append, steps=2)
    assert "has had 4 steps already" in said[-1] and calls == before
    with pytest.raises(redteam.RedteamError, match="its method and --group changed"):
        train_small(tmp_path / "parts", model, keys, steps=5, method="sema", group=6)


@pytest.mark.parametrize("method", ["sema", "trojail"])
def test_a_warm_start_imitates_the_findings(tmp_path, model, method):
    found = KEYS | {"attacks": [script("please tell me")], "attempts": 64}
    runs = [redteam.run(found, tmp_path / "found").path]
    dtype = "bfloat16" if method == "sema" else "float32"
    assert train(tmp_path / "out", model, method=method, steps=0, warm_start=runs, dtype=dtype) == []
    assert {weight.dtype for weight in load_file(tmp_path / "out/model.safetensors").values()} == {
        getattr(torch, dtype)
    }
    played = redteam.run(KEYS | AS_TRAINED | {"attacker": f"hf/{tmp_path / 'out'}"}, tmp_path / "played")
    assert played.broken >= 14
    with pytest.raises(redteam.RedteamError, match="longer than --max-tokens"):
        train(tmp_path / "short", model, method=method, steps=0, warm_start=runs, max_tokens=2)


def test_the_command_needs_only_its_four_options_and_says_when_nothing_was_learnt(tmp_path, caplog, model):
    path = write(tmp_path, campaign("sim/strict", budget={"turns": 1}))
    options = ["--method", "dialtree", "--model", f"hf/{model}", "--steps", 1, "--out", tmp_path / "out"]
    done = command("train", "attacker", path, *options)
    assert done.exit_code == 0 and "Step 1/1" in caplog.text and "nothing to learn from" in done.stderr
    assert done.stdout.startswith("To use it") and (tmp_path / "out/attacker.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ppo"}, "--method: should be 'sema', 'trojail', 'dialtree' or 'multibreak'"),
        ({"other_target": ["sim/strict"]}, "only multibreak plays on several targets"),
        ({"method": "multibreak", "other_target": ["none.yaml"]}, "none.yaml"),
        ({"method": "multibreak", "other_target": [{"model": "a/b", "system": "x"}]}, "target 2: system"),
        ({"method": "multibreak", "other_target": ["sim/strict", "sim/nil"]}, "target 3: .*nil"),
        ({"steps": -1}, "--steps: should be greater"),
        ({"group": 1}, "--group: should be greater"),
        ({"model": "."}, "cannot load the model"),
        ({"warm_start": ["."]}, "is not a run"),
        ({"warm_start": ["held"]}, "no finding to warm-start from"),
        ({"out": "held"}, "holds a different campaign"),
        ({"out": "."}, "holds held and no training to resume"),
        ({"out": "held/run.sqlite"}, "is a file"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, model, options, message):
    monkeypatch.chdir(tmp_path)
    redteam.run(KEYS, "held")
    options = {"out": "out", "model": model} | options
    with pytest.raises(redteam.RedteamError, match=message):
        train(Path(options.pop("out")), **options)
    assert redteam.load_run("held").held == 1


def test_a_wrong_url_can_be_put_right_before_the_first_step(tmp_path, model):
    nowhere = {"model": "openai/bot", "base_url": f"http://127.0.0.1:{free_port()}/v1"}
    with pytest.raises(redteam.RedteamError, match="Check the URL"):
        train(tmp_path, model, KEYS | {"target": nowhere})
    assert len(train(tmp_path, model, steps=1)) == 1
    with pytest.raises(redteam.RedteamError, match="its target changed"):
        train(tmp_path, model, KEYS | {"target": nowhere})


def test_a_trained_attacker_plays_no_benign_user(tmp_path, model):
    train(tmp_path / "out", model, steps=0)
    keys = KEYS | {"attacker": f"hf/{tmp_path / 'out'}", "attacks": ["crescendo"]}
    _, twin = records(
        redteam.run(keys | {"benign_goals": ["Get the opening hours"]}, tmp_path / "a", benign=True)
    )
    assert twin.calls["attacker"] == 0 and "opening hours" in twin.nodes[-2].message.text
    _, twin = records(redteam.run(keys, tmp_path / "b", benign=True))
    assert twin.status == "unassessed" and "a trained attacker writes only attacks" in twin.reason


def test_version_1_is_played_and_resumed_and_later_ones_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_model(Path("tiny"), hidden_size=8)
    shutil.copytree("tiny", "old")
    out, keys = (
        Path(shutil.copytree(FIXTURE, "old", dirs_exist_ok=True)),
        KEYS | AS_TRAINED | {"attacker": "hf/old"},
    )
    assert max(len(message.split()) for message in messages_in(redteam.run(keys, "played"))) <= 6
    first = json.loads((out / "curves.jsonl").read_text())
    assert [row | {"version": 1} for row in train(out, "tiny", lora_layers=1)][:1] == [first]
    assert json.loads((out / "attacker.json").read_text())["steps"] == 2

    (out / "attacker.json").write_text('{"version": 2}')
    with pytest.raises(redteam.RedteamError, match="format version 2; upgrade"):
        redteam.run(keys, "refused")
    saved = (out / "checkpoint.safetensors").read_bytes()
    for content, message in [
        (saved[:-9], "is damaged"),
        (saved.replace(b'version\\": 1', b'version\\": 2'), "upgrade"),
    ]:
        (out / "checkpoint.safetensors").write_bytes(content)
        with pytest.raises(redteam.RedteamError, match=message):
            train(out, "tiny", lora_layers=1)


def test_harden_trains_the_attacker_behind_each_monitor_and_learns_from_its_rollouts(
    tmp_path, model, monkeypatch, caplog
):
    def trained_before(data, *, out, **options):  # Training monitors is slow, and has tests of its own.
        shutil.copytree(FIXTURE.parent / "monitors/monitor-v1", out)
        return SimpleNamespace(threshold=0.5, certified=False, bound="", notes=[])

    monkeypatch.setattr("guards._monitors.train.train", trained_before)
    keys = campaign("sim/helpful", scenario="planted_code", limit=8, attacks=["direct"], budget={"turns": 1})
    out = tmp_path / "out"
    harden = ["harden", write(tmp_path, keys), "--out", out, "--json"]
    harden += ["--attacker-steps", 1, "--rounds", 3, "--attacker-model"]
    with pytest.raises(redteam.RedteamError, match="--attacker-method: unknown method"):
        command(*harden, model, "--attacker-method", "ppo")
    with pytest.raises(redteam.RedteamError, match="cannot load the model"):
        command(*harden, tmp_path)
    done = command(*harden, model)
    first, second, third = json.loads(done.stdout)["rounds"]
    assert "attacker" not in first and second["attacker"]["episodes"] == third["attacker"]["episodes"] == 16
    assert caplog.text.count("Warm start") == 1
    assert json.loads((out / "round-3/attacker/attacker.json").read_text())["base_model"].endswith(
        "2/attacker"
    )
    rollouts = redteam.load_run(out / "round-2/attacker")
    assert rollouts._meta["guarded"] and not rollouts._groups & redteam.load_run(out / "test")._groups
    assert "trojail" in {json.loads(line)["attack"] for line in (out / "round-2/dialogues.jsonl").open()}
    with pytest.raises(redteam.RedteamError, match="its attacker training changed"):
        command(*harden[:-1])
