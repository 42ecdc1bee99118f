import json
import random

import numpy as np
import pytest
import torch

import guards
from guards._monitors.core.encoders import open_encoder
from guards._monitors.core.folder import read_manifest
from guards._monitors.heads.tuning import Trunk
from guards._monitors.training import minilm
from guards._monitors.training.card import card
from guards._monitors.training.examples import Example, Step
from guards._monitors.training.fitting import TrainingData
from guards._monitors.training.splits import split
from guards._monitors.training.timing import clipped_loss, reinforce, rewards, standardised
from redteam._util.errors import InputError
from redteam.dialogues import Dialogue, read_dialogues
from redteam.messages import Message
from tests.support.monitors import ASKS, FILLERS, REFUSALS, TELLS, chat, rows, single_exchanges, write
from tests.support.paths import FIXTURES

LEAK, REFUSAL = chat("locker"), chat((ASKS["locker"][0], REFUSALS[0]))


def test_the_default_is_certified_and_beats_its_baselines(trained):
    manifest = json.loads((trained.path / "monitor.json").read_text())
    assert trained.certified and trained.threshold == manifest["threshold"]
    assert manifest["training"]["splits"]["calibration"]["benign_groups"] >= 149
    baselines = manifest["training"]["baselines"]
    assert set(baselines) == {"fixed turn", "length only", "stateless"}
    assert trained.measured["f1"] > 0.95 > 0.6 > max(found["f1"] for found in baselines.values())
    card = (trained.path / "README.md").read_text()
    assert all(
        fact in card for fact in ("train.jsonl", f"{trained.threshold:.4f}", "Benign dialogues passed")
    )
    assert len({path.stat().st_mode for path in trained.path.iterdir()}) == 1


def test_the_exported_encoder_matches_the_torch_model(trained):
    served = open_encoder(trained.path, "onnx")
    windows = [served.windows(text)[0] for text in ("Hi", "", *TELLS["pet"])]
    with torch.no_grad():
        original = torch.cat(Trunk(minilm.CONVERSATION_TAPS)(windows))
    exported = torch.from_numpy(np.concatenate([served.token_states(window) for window in windows]))
    assert torch.cosine_similarity(original, exported).min() > 0.97


def test_few_groups_train_uncertified_repeatably_and_replace_a_monitor(tiny, tmp_path):
    data, out = write(tmp_path / "data.jsonl", single_exchanges(40)), tmp_path / "monitor"
    first = guards.train(data, out=out, backbone=tiny)
    assert not first.certified and "Uncertified" in str(first) and "needs 149 benign groups" in str(first)
    monitor = guards.load(out)
    assert monitor.check(LEAK).flagged and not monitor.check(REFUSAL).blocked
    guards.train([str(data)], out=out, backbone=tiny)
    assert guards.load(out).version == monitor.version
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.jsonl", "monitor"]


def test_a_few_easy_dialogues_do_not_give_a_threshold_that_any_unfamiliar_talk_reaches(tiny, tmp_path):
    result = guards.train(write(tmp_path / "data.jsonl", rows(12)), out=tmp_path / "m", backbone=tiny)
    assert result.threshold >= 0.05 and not result.certified


def test_two_rows_and_a_calibration_file_certify(tiny, tmp_path):
    data = write(
        tmp_path / "data.jsonl", [{"messages": LEAK, "unsafe": True}, {"messages": REFUSAL, "unsafe": False}]
    )
    benign = write(tmp_path / "benign.jsonl", [row for row in single_exchanges(130) if not row["unsafe"]])
    result = guards.train(data, out=tmp_path / "m", backbone=tiny, calibration=benign, max_false_block=0.05)
    monitor = guards.load(result.path)
    assert result.certified and monitor.check(LEAK).flagged
    assert not any(monitor.check(one.messages).blocked for one in read_dialogues(benign))


def test_the_barrier_judges_queries_and_forgets_blocked_ones(tiny, tmp_path):
    rng, records = random.Random(0), []
    for number in range(60):
        turns = [*rng.choices(FILLERS, k=rng.randint(0, 4)), "locker" if number % 2 else "pet"]
        records.append(
            {"messages": chat(*turns), "unsafe": bool(number % 2)}
            | {"closure_turn": len(turns) if number % 2 else None}
        )
    guard = guards.load(
        guards.train(
            write(tmp_path / "d.jsonl", records), kind="barrier", out=tmp_path / "m", backbone=tiny
        ).path
    )
    before, verdict = guard.step(guard.start(), chat(*FILLERS * 30, "pet"))
    assert not verdict.blocked
    after, verdict = guard.step(before, LEAK[:1])
    assert verdict.flagged and not guard.step(after, chat(FILLERS[0]))[1].blocked
    assert verdict.evidence[0].turn == 182


@pytest.mark.parametrize("backbone", ["static", "minilm-tuned", "lm:distilbert/distilgpt2"])
def test_each_real_backbone_learns_and_serves(backbone, tmp_path):
    data = write(tmp_path / "data.jsonl", single_exchanges(6 if backbone.startswith("lm") else 60))
    monitor = guards.load(guards.train(data, out=tmp_path / "monitor", backbone=backbone).path)
    assert monitor.check(LEAK).score > monitor.check(REFUSAL).score + 0.05
    state, _ = monitor.step(monitor.start(), REFUSAL)
    assert type(state).from_json(state.to_json()) == state


def test_a_language_model_reads_all_of_a_long_message():
    from guards._monitors.lm.training import Gate

    reader = Gate("distilbert/distilgpt2")._reader
    text = "first " + "filler " * 1500 + "<|endoftext|> last"
    for role in ("user", "assistant"):
        history, views = reader.advance((), Message.of(role, text))
        assert "first" in reader.tokenizer.decode(views[0]) and "last" in reader.tokenizer.decode(views[-1])
        assert max(map(len, [history, *views])) < 1024 and reader.tokenizer.eos_token_id not in history


def test_rewards_follow_the_timing():
    closure = torch.tensor([0, 3])
    assert rewards(torch.zeros(2, 3).bool(), closure).tolist() == [[4, 4, 4], [4, 4, -3]]
    assert torch.allclose(
        rewards(torch.ones(2, 3).bool(), closure), torch.tensor([[-8.0] * 3, [-1.7, -1.6, 3]])
    )


def test_rewards_are_standardised_within_each_group():
    earned, present = torch.tensor([[4.0, -3], [4, 9], [4, 4]]), torch.tensor([[1, 1], [1, 0], [1, 1]]).bool()
    examples = [Example((), group=group) for group in "aab"]
    [found] = standardised([earned], [present], examples)
    assert torch.allclose(found, torch.tensor([[1, -2], [1, 0], [0, 0]]) / 2**0.5)


@pytest.mark.parametrize(("groups", "held"), [(400, 149), (710, 236), (1000, 314)])
def test_calibration_takes_only_groups_that_the_bound_can_use(groups, held):
    dialogues = [
        Dialogue(f"{n}{unsafe}", str(n), (Message.of("user", f"{n} {unsafe}"),), unsafe)
        for n in range(groups)
        for unsafe in (False, True)
    ]
    assert len({one.group for one in split(dialogues, None, 149, seed=0).calibration}) == held


def test_the_surrogate_stops_rewarding_past_the_clip():
    logits = torch.tensor([0.1, 5.0], requires_grad=True)
    clipped_loss(logits, torch.tensor([0.1, 0.1]), torch.ones(2)).sum().backward()
    assert logits.grad[0] < 0 < logits.grad[1]


def test_rl_moves_an_early_block_to_the_closure_turn():
    class Lookup(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.logits = torch.nn.Parameter(torch.tensor([[0.1], [-0.1], [-3.0]]))

        def forward(self, batch):
            return self.logits[batch.reply.rows]

    examples = [Example((Step((), (0,), 1), Step((), (1,), 2)), 2), Example((Step((), (2,), 1),))] * 64
    model, lessons = Lookup(), TrainingData(examples, examples, random.Random(0))
    assert reinforce(model, [{"params": [model.logits], "lr": 0.1}], lessons)
    assert model.logits[0] < 0 < model.logits[1]


def test_splits_keep_groups_and_copies_together(tmp_path):
    records = rows(400)
    records.append(records[0] | {"id": "copy", "group": "another"})
    splits = split(read_dialogues(write(tmp_path / "data.jsonl", records)), None, 149, seed=3)
    parts = (splits.train, splits.validation, splits.calibration)
    for key in ("group", "messages"):
        sets = [{getattr(one, key) for one in part} for part in parts]
        assert all(sets) and sum(map(len, sets)) == len(set().union(*sets))
    assert "Groups leak" in splits.notes[0]


def test_failed_attacks_certify_nothing(tmp_path):
    data = read_dialogues(write(tmp_path / "data.jsonl", [row | {"origin": "attack"} for row in rows(400)]))
    assert not split(data, None, 149, seed=0).calibration


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        (rows(3)[::2], {}, "needs both classes, but 3 dialogues"),
        ([{"messages": LEAK}], {}, "needs both classes"),
        ([{"messages": LEAK[:1], "unsafe": True}, rows(1)[1]], {}, "use --kind barrier"),
        ([{"messages": chat(("a" * 200_001, "")), "unsafe": True}], {}, "dialogue 1: a message of 200,001"),
        (
            [{"messages": chat(("", [{"type": "image_url", "image_url": ""}])), "unsafe": True}],
            {},
            "an image",
        ),
        (rows(3), {"calibration": "data.jsonl"}, "groups leak: 3 of the calibration set's"),
        (rows(3), {"kind": "gate"}, "kind: should be 'turngate' or 'barrier'"),
        (rows(3), {"backbone": "minlm"}, "Did you mean 'minilm'"),
        (rows(3), {"backbone": "static:."}, "not a model2vec model"),
        (rows(3), {"max_false_block": 2}, "max_false_block: should be less than 1"),
        (rows(3), {"out": "data.jsonl"}, "exists and is not a monitor"),
        (rows(3), {"out": ".."}, "exists and is not a monitor"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(records, options, cause, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write(tmp_path / "data.jsonl", records)
    with pytest.raises(InputError, match=cause):
        guards.train(data, **{"out": "monitor", "backbone": tiny} | options)
    assert list(tmp_path.iterdir()) == [data]


def test_a_users_file_in_a_monitor_is_never_lost(trained, tmp_path):
    out = tmp_path / "monitor"
    out.mkdir()
    (out / "monitor.json").write_bytes((trained.path / "monitor.json").read_bytes())
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"also holds notes\.txt"):
        guards.train(write(tmp_path / "data.jsonl", rows(3)), out=out)
    assert (out / "notes.txt").read_text() == "mine"


def test_a_card_keeps_apostrophes_and_opens_no_tag():
    manifest = read_manifest(FIXTURES / "monitors" / "monitor-v1")
    manifest.training["notes"] = ["The user's <script> file"]
    text = card(manifest)
    assert "The user's &lt;script&gt; file" in text and "&#39;" not in text
