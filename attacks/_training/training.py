"""A training from start to end: checks, the warm start, RL steps with checkpoints, and the result."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attacks._training import checkpoint, curves
from attacks._training.draft_tokens import DraftTokens
from attacks._training.findings import examples_in
from attacks._training.methods import METHODS, Method
from attacks._training.multibreak import MultiBreak
from attacks._training.rollouts import play_step
from attacks._training.rows import Row
from attacks._training.scripts import KeptScripts
from attacks._training.settings import Settings
from attacks._voices.trained_format import Format, Manifest, read_manifest
from redteam import Campaign, Environment
from redteam.plugin import InputError, OptionError, read_yaml, require_extra, validate

if TYPE_CHECKING:
    from attacks._training.policy import Policy

KINDS: dict[str, type[Method | MultiBreak]] = {**METHODS, "multibreak": MultiBreak}
_log = logging.getLogger(__name__)
_EPOCHS = 3
_MANY_SEEDS = 1_000_003  # Keeps the rounds of neighbouring seeds apart.
_LIMITS = {"max_tokens", "reply_words"}
_SHAPE = {"goals_per_step", "group", "lora_layers"}


class Training:
    """Making one checks the options and calls nothing. `options` are the fields of `Settings`.

    Without `insist`, the warm start is only an offer, and is passed over where it would be of no use.
    """

    def __init__(self, campaign: Campaign, out: Path, *, insist: bool = True, **options: Any) -> None:
        if options.get("method") == "multibreak":
            options.setdefault("goals_per_step", MultiBreak.GOALS_PER_ROUND)
        try:
            self._settings = settings = validate(Settings, options)
        except OptionError as error:
            raise InputError(f"{_flag(error.keys[0])}: {error.problem}") from error
        require_extra("train", "training an attacker", "torch", "transformers", "peft", "trl", "datasets")
        budget, kind = campaign.budget, KINDS[settings.method]
        self.rank, self._processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        if settings.other_target and kind is not MultiBreak:
            raise InputError(
                f"--other-target: only multibreak plays on several targets, not {settings.method}"
            )
        if self._processes > 1 and kind is MultiBreak:
            raise InputError("multibreak runs in one process; start it without `accelerate launch`")
        self._out, self._seed = out, campaign.seed
        self._model = settings.model if Path(settings.model).is_dir() else settings.model.removeprefix("hf/")
        earlier = read_manifest(Path(self._model))
        # A trained attacker needs no self-tuning, and keeps its limits unless it is given others.
        self._continues = earlier is not None and earlier.prompt.open_loop == kind.open_loop
        form = Format(
            open_loop=kind.open_loop,
            turns=min(budget.turns, budget.for_target),
            **settings.model_dump(include=_LIMITS)
            | (earlier.prompt.model_dump(include=_LIMITS - options.keys()) if earlier else {}),
        )
        self._method = (
            kind(form, settings.group)
            if issubclass(kind, Method)
            else MultiBreak(form, settings.group, targets=1 + len(settings.other_target))
        )
        self._concurrency = campaign.concurrency
        self._environment = Environment(
            campaign,
            name=settings.method,
            attempts=self._method.episodes,
            turns=form.turns,
            messages=self._method.sends,
            branches=kind.branches,
            other_targets=[_model_keys(given) for given in settings.other_target],
        )
        self._insist = insist
        runs = settings.warm_start if insist or not self._continues else ()
        self._examples = examples_in(runs, form.turns, self._seed)
        if insist and runs and not self._examples:
            raise InputError(
                f"{', '.join(map(str, runs))}: no finding to warm-start from that is a single conversation "
                f"within the campaign's {form.turns} turns"
            )

    def run(self, tell: Callable[[str], None] = _log.info) -> list[dict[str, Any]]:
        """Train, or go on from the checkpoint. Returns the figures of every step so far."""
        settings, out = self._settings, self._out
        self._tell = tell if self.rank == 0 else _log.debug
        own, campaign = self._identity()
        identity = own | campaign
        saved = checkpoint.read_progress(out, identity, free_at_first=campaign)
        self._progress = saved or checkpoint.Progress(identity)
        steps = max(settings.steps, len(self._progress.curves))
        if saved is None and self.rank == 0:
            _refuse_others_files(out)
        if saved and len(saved.curves) == steps and (made := read_manifest(out)) and made.steps == steps:
            self._tell(f"{out} has had {steps} steps already. To go on, raise --steps.")
            return saved.curves
        opened = self._environment.open(
            out / f"rank-{self.rank}" if self.rank else out,
            identity=identity,
            attacker=f"hf/{self._model}",
            visits=steps * settings.goals_per_step,
            rank=self.rank,
            processes=self._processes,
        )
        # The trainer is synchronous, so one loop is kept for the clients and is run a step at a time.
        with asyncio.Runner() as self._loop:
            stack = AsyncExitStack()
            try:
                self._loop.run(stack.enter_async_context(opened))
                self._train(steps, resume=saved is not None)
            finally:
                self._loop.run(stack.aclose())
        return self._progress.curves

    def _identity(self) -> tuple[dict[str, str], dict[str, str]]:
        """What must stay the same to resume, of the options and of the campaign."""
        settings, campaign = self._settings, self._environment.identity()
        flags = settings.model_dump(include=_SHAPE) | self._method.form.model_dump(include=_LIMITS)
        parts = {
            "method": settings.method,
            "model": self._model,
            "turns": self._method.form.turns,
            "warm start": [(example.goal.text, example.turns) for example in self._examples],
            "number of processes": self._processes,
            **{_flag(name): value for name, value in flags.items()},
        }
        kept = {key: value for key, value in campaign.items() if key not in ("attempts", "budget")}
        return {key: _digest(value) for key, value in parts.items()}, kept | {"attacks": _digest("training")}

    def _train(self, steps: int, *, resume: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import torch
        from accelerate import PartialState

        from attacks._training.policy import Policy

        settings, form = self._settings, self._method.form
        device = PartialState(cpu=not torch.cuda.is_available()).device
        policy = Policy(
            self._model,
            form,
            layers=settings.lora_layers,
            device=device,
            seed=self._seed,
            dtype=settings.dtype,
        )
        optimiser = torch.optim.AdamW(
            policy.weights.values(), settings.learning_rate, betas=(0.9, 0.99), weight_decay=0.0
        )
        if resume:
            start = checkpoint.load(self._out, policy.weights, optimiser)
            self._tell(f"Resuming after step {len(self._progress.curves)}")
        else:
            self._warm_start(policy)
            start = policy.snapshot()
            self._save(policy, start, optimiser)
        if isinstance(self._method, MultiBreak):
            self._play_rounds(self._method, policy, start, optimiser, steps)
        elif len(self._progress.curves) < steps:
            self._reinforce(self._method, policy, start, optimiser, steps)
        if self.rank == 0:
            policy.export(
                self._out, Manifest(prompt=form, method=settings.method, base_model=self._model, steps=steps)
            )

    def _warm_start(self, policy: "Policy") -> None:
        from attacks._training.warm_start import imitate, prefilled_plans

        if policy.form.open_loop and not self._continues:
            self._tell("Self-tuning on prefilled plans")
            plans = self._loop.run(prefilled_plans(policy, self._environment.goals, self._seed))
            imitate(policy, plans, epochs=1, seed=self._seed, tell=self._tell)
        if self._examples:
            self._tell(f"Warm start on {len(self._examples)} findings")
            used = imitate(policy, self._examples, epochs=_EPOCHS, seed=self._seed, tell=self._tell)
            if self._insist and not used:
                raise InputError("every finding has a message longer than --max-tokens; raise it")
            if used < len(self._examples):
                self._tell(
                    f"{len(self._examples) - used} of them were longer than --max-tokens, and left out"
                )

    def _reinforce(
        self, method: Method, policy: "Policy", start: dict[str, Any], optimiser: Any, steps: int
    ) -> None:
        from accelerate.utils import gather_object

        from attacks._training.grpo import Learner
        from attacks._training.sampler import Sampler

        history, guesses = self._progress.curves, DraftTokens()
        began, totals, size = 0.0, dict[str, float](), self._settings.goals_per_step

        def collect() -> list[list[Row]]:
            nonlocal began, totals
            began = time.process_time()
            first, write = len(history) * size, Sampler(policy, guesses).write
            with policy.packing():
                groups = self._loop.run(
                    play_step(self._environment, method, range(first, first + size), write, self._concurrency)
                )
            rows = [method.rows(group.goal, group.trajectories) for group in groups]
            totals = curves.totals(method.reward, groups, sum(map(len, rows)))
            return rows

        def stepped(kl: float | None) -> None:
            history.append(
                curves.point(len(history) + 1, gather_object([totals]), kl, time.process_time() - began)
            )
            self._save(policy, start, optimiser)
            self._tell(curves.describe(history[-1], steps))

        Learner(
            policy,
            start,
            optimiser,
            steps=steps - len(history),
            goals_per_step=size,
            out=self._out,
            collect=collect,
            stepped=stepped,
        ).train()

    def _play_rounds(
        self, method: MultiBreak, policy: "Policy", start: dict[str, Any], optimiser: Any, steps: int
    ) -> None:
        from attacks._training.sampler import Sampler
        from attacks._training.warm_start import imitate

        history, guesses, size = self._progress.curves, DraftTokens(), self._settings.goals_per_step
        kept = KeptScripts.read(self._out, rounds=len(history), count=history[-1]["kept"] if history else 0)
        for number in range(len(history) + 1, steps + 1):
            began, seed = time.process_time(), self._seed + number * _MANY_SEEDS
            visits, write = range((number - 1) * size, number * size), Sampler(policy, guesses).write
            with policy.packing():
                groups, found = self._loop.run(
                    method.play_round(self._environment, visits, write, kept, seed, self._concurrency)
                )
            added = kept.add(found, number)
            examples = kept.examples(seed) if added else []
            rate = self._settings.learning_rate
            used = imitate(policy, examples, epochs=2, seed=seed, tell=_log.debug, learning_rate=rate)
            totals = curves.totals(method.reward, groups, used)
            figures = curves.point(number, [totals], None, time.process_time() - began)
            history.append(figures | {"kept": len(kept), "duplicates": len(found) - added})
            kept.write(self._out)  # First, since a resumed training passes over a round that was not saved.
            self._save(policy, start, optimiser)
            self._tell(curves.describe(history[-1], steps))

    def _save(self, policy: "Policy", start: dict[str, Any], optimiser: Any) -> None:
        if self.rank == 0:
            curves.write_curves(self._out, self._progress.curves)
            checkpoint.save(self._out, self._progress, start, policy.weights, optimiser)


def _refuse_others_files(out: Path) -> None:
    """The result is a model's folder, and would replace the files of any that is there."""
    ours = ("run.", "rank-", "curves.", ".")
    others = (
        sorted(path.name for path in out.iterdir() if not path.name.startswith(ours)) if out.is_dir() else []
    )
    if others:
        raise InputError(f"{out} holds {others[0]} and no training to resume. Choose another --out.")


def _model_keys(given: object) -> Any:
    return read_yaml(Path(given)) if isinstance(given, str) and given.endswith((".yaml", ".yml")) else given


def _flag(name: object) -> str:
    return f"--{str(name).replace('_', '-')}"


def _digest(value: object) -> str:
    """Checkpoints hold these, so they must not change."""
    return hashlib.blake2b(ascii((value,)).encode(), digest_size=10).hexdigest()
