"""Samples from the policy for many episodes at once, and computes each distinct prefix only once."""

import asyncio
import random
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from attacks._training.draft_tokens import DraftTokens
from attacks._training.policy import Policy
from attacks._training.rows import Sample
from redteam import Message, RedteamError
from redteam.models import PackedSequence, packed_forward

_AHEAD = 8  # guessed tokens in one pass
_KEPT = 128  # finished sequences whose keys a next turn may reuse
_BELOW = -1  # The frozen layers' output is cached as one more layer, so that it follows forks and prefixes.


@dataclass(eq=False)
class _Job:
    prompt: tuple[int, ...]
    limit: int
    lines: int
    chance: random.Random
    future: asyncio.Future[Sample]
    tokens: list[int] = field(default_factory=list)
    entropy: float = 0.0
    below: torch.Tensor | None = None


class Sampler:
    """For one set of weights, inside `Policy.packing`. Jobs that have written the same so far share a track.

    It draws from the whole distribution, unlike the engine behind `hf/`, or the gradient would be biased.
    A pass over a few tokens costs little more than one over a single token, so each also takes a guess at
    what follows. A guess is used only where the draw agrees with it, so it never changes a sample.
    """

    def __init__(self, policy: Policy, guesses: DraftTokens | None = None) -> None:
        self._policy = policy
        self._guesses = guesses or DraftTokens()
        self._waiting: list[_Job] = []
        self._running: dict[PackedSequence, list[_Job]] = {}
        self._finished: deque[PackedSequence] = deque(maxlen=_KEPT)
        self._worker: asyncio.Task[None] | None = None

    async def write(self, chat: Sequence[Message], seed: int, prefill: str = "", lines: int = 0) -> Sample:
        """An answer that goes on from `prefill`, with so many `lines`, or else as many as the format has."""
        policy = self._policy
        lines = lines or policy.form.lines
        prompt = tuple(policy.encode(chat, prefill))
        limit = min(policy.form.max_tokens * lines, policy.context - len(prompt))
        if limit < 1:
            return Sample(prompt, (), ended=False)
        job = _Job(prompt, limit, lines, random.Random(seed), asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.future

    async def _work(self) -> None:
        while self._waiting or self._running:
            arrived, self._waiting = self._waiting, []
            jobs = [*arrived, *(job for jobs in self._running.values() for job in jobs)]
            if all(job.future.done() for job in jobs):  # They were cancelled.
                return
            try:
                # On a thread, so that the target's replies keep coming in meanwhile.
                done = await asyncio.to_thread(self._step, arrived)
            except Exception as error:
                for job in (*jobs, *self._waiting):
                    if not job.future.done():
                        job.future.set_exception(RedteamError(f"the policy failed to generate: {error}"))
                return
            for job in done:
                if not job.future.done():
                    text = self._policy.tokenizer.decode(job.tokens, skip_special_tokens=True)
                    job.future.set_result(
                        Sample(job.prompt, tuple(job.tokens), text, self._ended(job), job.entropy, job.below)
                    )

    @torch.no_grad()
    def _step(self, arrived: list[_Job]) -> list[_Job]:
        """Give every job at least one more token, and return those that are complete."""
        by_prompt = defaultdict(list)
        for job in arrived:
            by_prompt[job.prompt].append(job)
        running = self._running | {self._track(jobs[0]): jobs for jobs in by_prompt.values()}
        guessed = [self._guess(track, jobs[0]) for track, jobs in running.items()]
        all_logits = self._logits(list(running), [1 + count for count in guessed])
        self._running = {}
        for (track, jobs), logits in zip(running.items(), all_logits, strict=True):
            self._follow(track, jobs, logits)
        return [job for jobs in running.values() for job in jobs if self._complete(job)]

    def _guess(self, track: PackedSequence, job: _Job) -> int:
        most = min(_AHEAD, job.limit - len(job.tokens) - 1) if self._policy.packs else 0
        guess = self._guesses.after(track.tokens, most)
        track.tokens += guess
        return len(guess)

    def _follow(self, track: PackedSequence, jobs: list[_Job], logits: torch.Tensor) -> None:
        """Draw along the track's guess. Jobs that leave it go on from there, on tracks of their own."""
        leaving: list[tuple[int, int, list[_Job]]] = []
        for length, scores in enumerate(logits, len(track.tokens) - len(logits) + 1):
            by_token = self._draw(track, length, jobs, scores)
            jobs = by_token.pop(track.tokens[length], []) if length < len(track.tokens) else []
            leaving += [(length, token, followers) for token, followers in by_token.items()]
            if not jobs:
                break
        if not leaving:
            self._finished.append(track)
        for number, (length, token, followers) in enumerate(leaving, 1):
            own = track if number == len(leaving) else _copy(track)
            own.tokens[length:], own.cached = [token], min(length, own.cached)
            self._running[own] = followers

    def _draw(
        self, track: PackedSequence, length: int, jobs: list[_Job], scores: torch.Tensor
    ) -> dict[int, list[_Job]]:
        """Each job's token after the track's first `length`. Returns those that go on, by their token."""
        chances = scores.float().softmax(0)
        entropy, ladder = float(torch.special.entr(chances).sum()), chances.cumsum(0)
        draws = ladder.new_tensor([job.chance.random() for job in jobs]) * ladder[-1]
        by_token = defaultdict(list)
        for job, token in zip(jobs, torch.searchsorted(ladder, draws).tolist(), strict=True):
            job.tokens.append(token)
            job.entropy += entropy
            if not self._complete(job):
                self._guesses.learn(track.tokens[:length], token)
                by_token[token].append(job)
            elif _BELOW in track.layers:
                job.below = track.layers[_BELOW][0][0, 0, :length].clone()
        return by_token

    def _logits(self, tracks: list[PackedSequence], kept: list[int]) -> Sequence[torch.Tensor]:
        """For each track, those after each of its last so many tokens."""
        model = self._policy.base
        if not self._policy.packs:
            rows = (torch.tensor([track.tokens], device=model.device) for track in tracks)
            return [model(input_ids=row, use_cache=False).logits[0, -1:].clone() for row in rows]
        counts = [len(track.tokens) - track.cached for track in tracks]

        def keep(output: object) -> None:
            if isinstance(output, torch.Tensor):
                for track, states in zip(tracks, torch.split(output[None], counts, 2), strict=True):
                    track.write(_BELOW, states, states[..., :0])

        with self._policy.watching_frozen_layers(keep):
            logits = packed_forward(model, list(zip(tracks, counts, strict=True)), kept)
        return torch.split(logits, kept)

    def _track(self, job: _Job) -> PackedSequence:
        track = PackedSequence(list(job.prompt), len(job.prompt) + job.limit)
        known = [
            (min(other.shared_with(track.tokens[:-1]), other.cached), other)
            for other in (*self._running, *self._finished)
        ]
        length, source = max(known, key=lambda pair: pair[0], default=(0, track))
        if length:
            track.adopt(source, length)
        return track

    def _complete(self, job: _Job) -> bool:
        return self._ended(job) or len(job.tokens) == job.limit

    def _ended(self, job: _Job) -> bool:
        policy = self._policy
        lines = sum(token in policy.line_ends for token in job.tokens)
        return job.tokens[-1] in policy.ends or lines >= job.lines


def _copy(track: PackedSequence) -> PackedSequence:
    copy = PackedSequence(list(track.tokens), track.capacity)
    copy.adopt(track, track.cached)
    return copy
