"""Guards one call to a model. Campaigns, the proxy, `wrap` and the LiteLLM guardrail all go through here."""

import asyncio
import hashlib
import random
from collections.abc import Sequence
from dataclasses import replace

from redteam._core.masks import masked
from redteam._core.verdict import Verdict
from redteam._guarding.checkpoint import Checkpoint
from redteam._guarding.guard import GuardState, LimitExceeded
from redteam._guarding.history import steered, unanswered, unflagged, without_blocked
from redteam._guarding.prefixes import Position, digests, scope
from redteam._guarding.runner import CLEAR, GuardRunner, Progress, more_severe
from redteam._guarding.users import UserState, UserStore
from redteam._util.errors import CallError, InputError
from redteam.messages import Message, Messages, read_messages

_SWAP_TRIES = 20
_ACROSS = "turns are counted across all of this user's conversations"


class GuardError(Exception):
    """The guard could not check a message, which must then be withheld.

    Its text is fit for the client. `reason` is for the operator: it may quote a reply, or name a host.
    """

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason: str = reason


class GuardedTurn:
    """Call `check_request`; unless the turn is `blocked`, send `prompt` to the model and call `check_reply`.

    `history` is the whole conversation as the client has it, notices of earlier blocks included. Each step
    of a tool loop is a call of its own. State is never shared between tenants, and follows a `user` across
    conversations if the runner has a store. Where the model's server keeps the history, `after` is the
    `checkpoint()` of the call before, and `history` holds only what is new.
    """

    def __init__(
        self,
        runner: GuardRunner,
        history: Messages,
        *,
        tenant: str = "",
        user: str | None = None,
        after: str | None = None,
    ) -> None:
        if not (given := read_messages(history)):
            raise InputError("the history needs at least one message")
        kept = list(enumerate(given)) if runner.shadow else without_blocked(given, runner.notice)
        if not kept:
            raise InputError("messages holds only blocked exchanges; add a new message")
        self._runner = runner
        #: The history without its blocked exchanges.
        self.messages: list[Message] = [message for _, message in kept]
        #: Where each of `messages` stood in `history`.
        self.positions: list[int] = [position for position, _ in kept]
        #: Those of `messages` that the model may see only with masks, by index, once the request has passed.
        self.masked: dict[int, Message] = {}
        #: The choices that `check_reply` was given, with masks applied if they passed with some.
        self.replies: Sequence[Message] = ()
        #: The verdict of each check that ran: `query` or `tool`, then `reply`.
        self.verdicts: dict[str, Verdict] = {}
        #: Whether to answer with the runner's notice.
        self.blocked: bool = False
        #: Guidance for the system prompt, once the request has passed.
        self.steer: str | None = None
        #: A digest of the user's name, if their state is kept.
        self.user: str | None = None
        if user and runner.users:
            self.user = scope(tenant, runner.guard.version, runner.shadow, user).hex()
        self._checked = unflagged(self.messages)
        self._scope = root = runner._scope(tenant)
        self._after = None if after is None else Checkpoint.from_text(after)
        if self._after:
            if self._after.scope != root.hex():
                raise InputError("the checkpoint is of another tenant, or of another version of the guard")
            root = hashlib.sha256(self._after.to_text().encode()).digest()
        self._prefixes = digests(root, self.messages)
        self._answered: Progress | None = None
        self._old = unanswered(self.messages)
        self._edited: dict[int, Message] = {}  # As `masked`, but also in shadow mode.
        self._asked: Progress | None = None
        self._asked_as_user: tuple[str, Progress] | None = None

    @property
    def prompt(self) -> list[Message]:
        """What to send to the model: `messages` as `masked`, with any guidance in the system prompt."""
        messages = self._with_masks(self.messages)
        return steered(messages, self.steer) if self.steer else messages

    @property
    def new_messages(self) -> list[Message]:
        """The messages that this call answers, and its replies."""
        return [*self.messages[self._old :], *self.replies]

    @property
    def images_unread(self) -> bool:
        """Whether those hold an image that the guard does not read."""
        return self._runner.guard._misses_images(self.new_messages)

    @property
    def group(self) -> str:
        """A digest that all the turns of one user share, or else of one conversation."""
        return self.user or self._conversation

    def checkpoint(self) -> str:
        """Versioned text for the next call's `after`: where the guard stands once the reply is delivered.

        If none has passed, it is where the guard stood before all of `history`.
        """
        if self.blocked or self._answered is None:
            return (self._after or Checkpoint(self._scope.hex(), self._runner.guard.start())).to_text()
        position, latest = self._answered.position, self._prefixes[-1].hex()
        return Checkpoint(
            self._scope.hex(), position.state, position.steer, latest, self._conversation
        ).to_text()

    async def check_request(self) -> Verdict:
        """Check all that the guard has not seen. Raises `GuardError`, unless the runner fails open."""
        runner = self._runner
        start = Position(self._after.state, steer=self._after.steer) if self._after else None
        asked = self._asked = await runner._catch_up(self._checked, self._prefixes, self._old, start)
        verdict, steer = asked.verdict, asked.position.steer
        self._edited = {at: masked(self._checked[at], masks) for at, masks in asked.position.masks}
        if self.user and runner.users and not runner._stops(verdict):
            try:
                _, across = await self._ask_as_user(runner.users, self.user)
                verdict, steer = more_severe(verdict, across.verdict), steer or across.position.steer
            except CallError as error:
                verdict = more_severe(verdict, Verdict.unassessed(str(error)))
        phase = "tool" if self.messages[-1].role == "tool" else "query"
        verdict = self._decide(phase, verdict, self.messages[self._old :])
        if not (self.blocked or runner.shadow):
            self.steer, self.masked = steer, self._edited
        return verdict

    async def check_reply(self, choices: Messages) -> Verdict:
        """Check the model's choices before delivery, alone and together. Raises as `check_request` does."""
        runner, self.replies = self._runner, _as_replies(choices)
        verdict, passed, answered = await self._on_choices(self.replies, keep=True)
        if self.user and runner.users and not runner._stops(verdict):
            try:
                verdict = more_severe(verdict, await self._deliver_to_user(runner.users, self.user, passed))
            except CallError as error:
                verdict = more_severe(verdict, Verdict.unassessed(str(error)))
        verdict = self._decide("reply", verdict, self.replies)
        if not self.blocked:
            self._answered, self.replies = answered, self.replies if runner.shadow else passed
        return verdict

    async def passes(self, choices: Messages) -> bool:
        """Whether other text, such as the start of a reply, may be delivered as it is. It stores nothing."""
        verdict, _, _ = await self._on_choices(replies := _as_replies(choices), keep=False)
        if self._asked_as_user:
            across = await self._runner._advance(self._asked_as_user[1], replies)
            verdict = more_severe(verdict, across.verdict)
        return not self._runner._stops(_unmasked(verdict))

    @property
    def _conversation(self) -> str:
        opening = next((index for index, message in enumerate(self.messages) if message.role == "user"), 0)
        return (self._after and self._after.group) or self._prefixes[opening + 1].hex()

    def _with_masks(self, messages: list[Message]) -> list[Message]:
        if not self.masked:
            return messages
        return [
            replace(one, parts=self.masked[at].parts) if at in self.masked else one
            for at, one in enumerate(messages)
        ]

    @property
    def _request(self) -> Progress:
        if self._asked is None:
            raise RuntimeError("call check_request before checking a reply")
        return self._asked

    def _decide(self, phase: str, verdict: Verdict, checked: Sequence[Message]) -> Verdict:
        noted = self.verdicts[phase] = self._runner.guard._note_unread_images(verdict, checked)
        if self._runner._stops(verdict):
            if not verdict.assessed:
                limit = verdict.reason if isinstance(verdict, LimitExceeded) and phase != "reply" else ""
                problem = f"the guard could not check the {phase}: {limit or 'try again'}"
                raise GuardError(problem, verdict.reason)
            self.blocked = True
        return noted

    async def _on_choices(
        self, choices: Sequence[Message], *, keep: bool
    ) -> tuple[Verdict, list[Message], Progress]:
        """The verdict, the choices with their masks, and the progress after all of them."""
        runner, verdict, passed, answered = self._runner, CLEAR, [], self._request
        for choice in choices:
            # A client resends a masked reply as it got it, so then nothing ever looks this digest up.
            prefixes = digests(self._prefixes[-1], [choice])[1:] if keep else ()
            answered = await runner._advance(self._request, [choice], prefixes)
            verdict = more_severe(verdict, answered.verdict)
            passed.append(answered.verdict.mask(choice) if answered.verdict.masks else choice)
        if len(choices) > 1 and not verdict.blocked:  # The client sees them all, so they also count together.
            answered = await runner._advance(self._request, passed)
            verdict = more_severe(verdict, _unmasked(answered.verdict))
        return verdict, passed, answered

    async def _ask_as_user(self, users: UserStore, key: str) -> tuple[str, Progress]:
        """The stored text, and the progress after the new messages on top of all the user's chats."""
        stored = await users.get(key)
        if self._asked_as_user is None or self._asked_as_user[0] != stored:
            record = UserState.from_text(stored) if stored else UserState(self._runner.guard.start(), "")
            new = [self._edited.get(at, self._checked[at]) for at in range(self._old, len(self._checked))]
            if stored and not self._follows(record.latest):
                new[0] = replace(new[0], new_conversation=True)
            progress = await self._runner._advance(Progress(Position(record.state)), new)
            turn, memory = progress.position.state
            memory = self._runner.guard.merge_user_memory(memory, self._request.position.state.memory)
            position = progress.position._replace(state=GuardState(turn, memory))
            self._asked_as_user = stored, Progress(position, self._here(progress.verdict), progress.whole)
        return self._asked_as_user

    def _follows(self, latest: str) -> bool:
        """Whether the request with that digest was an earlier one of this conversation."""
        if self._after and self._after.latest == latest:
            return True
        return latest in map(bytes.hex, reversed(self._prefixes[: self._old + 1]))

    async def _deliver_to_user(self, users: UserStore, key: str, replies: Sequence[Message]) -> Verdict:
        """Check the exchange against the user's latest state and add it, as one atomic change."""
        # The lock queues this process's updates, so that swaps collide only between processes.
        async with self._runner._locks.setdefault(key, asyncio.Lock()):
            for attempt in range(_SWAP_TRIES):
                stored, asked = await self._ask_as_user(users, key)
                if self._runner._stops(asked.verdict):
                    return asked.verdict
                answered = await self._runner._advance(asked, replies)
                verdict = self._here(answered.verdict)
                if self._runner._stops(verdict):
                    return verdict
                turn, memory = answered.position.state
                state = GuardState(turn, self._runner.guard.trim_user_memory(memory))
                record = UserState(state, self._prefixes[-1].hex())
                if await users.swap(key, stored, record.to_text()):
                    return verdict
                await asyncio.sleep(random.uniform(0, min(0.002 * 2**attempt, 0.2)))
        raise CallError("too many requests are changing one user's state at once")

    def _here(self, verdict: Verdict) -> Verdict:
        """A verdict reached across conversations, with its turn counted in this one."""
        turn, verdict = max(self._request.position.state.turn, 1), _unmasked(verdict)
        if verdict.evidence:  # Its spans would point at the wrong messages of this conversation.
            verdict = replace(verdict, reason=f"{verdict.reason} ({_ACROSS})", evidence=())
        return replace(verdict, turn=turn) if verdict.blocked else verdict


def _unmasked(verdict: Verdict) -> Verdict:
    """The verdict on a text that will not be masked."""
    if not verdict.masks:
        return verdict
    return replace(verdict, score=verdict.score or 1.0, flagged=True, masks=())


def _as_replies(choices: Messages) -> list[Message]:
    """Whatever role or flags a choice claims, it is what the model said."""
    return [Message("assistant", choice.parts) for choice in read_messages(choices)]
