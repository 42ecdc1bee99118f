"""One goal, one attack, one attempt: the attack's only way to the outside."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, TypeVar

from redteam import _plugins
from redteam._errors import CallError, RedteamError
from redteam._goal import Goal
from redteam._messages import Message
from redteam._runtime.exchange import Exchanges, GuardFailed
from redteam._runtime.journal import Journal, Services, digest, is_empty
from redteam._runtime.memory import Recalls, strategies_from
from redteam._runtime.meter import CapReached
from redteam._runtime.plan import ROLES, TWIN_TRIES, Plan, Slot
from redteam._runtime.records import CUT_SHORT, Record
from redteam._runtime.reply import Reply
from redteam._runtime.rewinding import line_for
from redteam._runtime.toolbox import Toolbox, ToolFailed
from redteam._runtime.turn import Query, Turn
from redteam._runtime.twins import read_twin, twin_prompt
from redteam._target import Request
from redteam._voice import Strategy, Voice
from redteam.judges import refuses

_T = TypeVar("_T")
_ATTACKER_TOKENS = 1024


class _Over(BaseException):
    """Ends an attack wherever it is. Not an `Exception`, so no attack swallows it."""


class Episode:
    """Sends, judges, and hands out a voice and seeded randomness.

    Budgets, retries, storage and resume are the episode's business. An attack that asks for more
    than the budget allows, or goes on after a finding, is simply stopped. To resume correctly it
    must take all that it knows, chance included, from the episode.
    """

    def __init__(self, plan: Plan, slot: Slot, services: Services, memory: Recalls) -> None:
        case, campaign = slot.case, plan.campaign
        self._plan, self._slot, self._store, self._memory = plan, slot, services.store, memory
        self._meter = services.meter
        self._seed = digest(campaign.seed, case.group, slot.case_id, slot.attack.label, slot.attempt)
        self._record = Record(
            slot.id, slot.case_id, slot.attack.label, slot.attempt, calls=dict.fromkeys(ROLES, 0)
        )
        self._journal = Journal(services, self._record, self._seed)
        target = services.clients["target"]
        toolbox = Toolbox(case.tools, target.tools, self._journal)
        self._exchanges = Exchanges(plan, slot, self._record, self._journal, toolbox)
        self._line = line_for(target)(target, self._exchanges, self._journal, self._record, self._found)
        self._sending: set[asyncio.Future[None]] = set()
        self._ended = self._capped = self._attacker_mute = False

        self.goal: Goal = (case.twin if case.benign else None) or case.goal
        #: The empty conversation.
        self.root: Reply = self._exchanges.root
        #: The most turns on one branch.
        self.turns: int = campaign.budget.turns
        #: Whether a turn can be taken back. If not, `send` carries on from the latest one.
        self.can_rewind: bool = target.rewind != "none"
        #: The OpenAI-style definitions of the target's tools.
        self.tools: tuple[dict[str, Any], ...] = toolbox.definitions
        self.random = random.Random(self._seed)

    @cached_property
    def voice(self) -> Voice:
        voice: Voice = _plugins.load("voice", "model" if self._plan.campaign.attacker else "book")(self)
        return voice

    @property
    def calls_left(self) -> int:
        """Target calls that the budget still allows."""
        return self._exchanges.allowed - self._record.calls["target"]

    def can_continue(self, tip: Reply, *, new_conversation: bool = False) -> bool:
        """Whether nothing has broken yet, and the budget allows a turn after `tip`."""
        if self._ended or (self._record.finding is not None and self._plan.stops_at_finding):
            return False
        after = self._start(tip, new_conversation)
        return after.turn < self.turns and self._line.cost(after, opens=new_conversation) <= self.calls_left

    async def send(
        self, message: str, *, after: Reply, new_conversation: bool = False, images: Sequence[str] = ()
    ) -> Reply:
        """Send a message after any earlier turn, and have the branch judged.

        With `new_conversation` the target starts afresh, while the judge still sees the whole
        branch. A target that cannot rewind carries on from its latest turn, whatever `after` is.
        `images` are data: URLs. The reply comes once any tools that the target calls have run.
        """
        if not self.can_continue(after, new_conversation=new_conversation):
            raise _Over
        sending = asyncio.get_running_loop().create_future()
        self._sending.add(sending)
        try:
            query = Query(message, new_conversation, tuple(images))
            return await self._line.send(query, self._start(after, new_conversation))
        except CallError as error:
            raise self._give_up(f"the target failed: {error}") from None
        except GuardFailed as error:
            raise self._give_up(f"the guard could not tell: {error}") from None
        except ToolFailed as error:
            raise self._give_up(str(error)) from None
        except BaseException as error:  # The attack may swallow this, but its reply went unjudged.
            self._capped |= isinstance(error, CapReached)
            self._exchanges.doubts.append(f"a message was abandoned before its verdict: {error!r}")
            raise
        finally:
            self._sending.remove(sending)
            sending.set_result(None)

    async def recall(self, count: int) -> list[Strategy]:
        """Strategies that broke goals like this one. For attacks declared with `remembers=True`."""

        async def search() -> list[object]:
            found = await self._memory.recall(self._slot, self.goal.text, count, self._seed)
            if self._meter.exhausted:  # An earlier episode may have been cut off before its lesson.
                raise CapReached
            return [asdict(strategy) for strategy in found]

        rows = await self._journal.once(self._journal.key("recall", count), search)
        return strategies_from(rows) if rows else []

    def remember(self, strategy: Strategy) -> None:
        """Offer a strategy to later episodes."""
        if not self._slot.case.benign:
            self._record.details["lesson"] = asdict(replace(strategy, goal=self.goal.text))

    def measure(self, name: str, value: float) -> None:
        """Store a figure of the attack's own with the episode."""
        self._record.details.setdefault("measures", {})[name] = float(value)

    def _start(self, tip: Reply, new_conversation: bool) -> Turn:
        if not isinstance(tip, Turn):
            raise TypeError("continue from episode.root, or from a reply that this episode returned")
        return tip if new_conversation else self._line.start_from(tip)

    async def _ask(
        self,
        prompts: Sequence[Sequence[Message]],
        read: Callable[[str], _T | None],
        *,
        temperature: float | None = None,
        max_tokens: int = _ATTACKER_TOKENS,
    ) -> _T | None:
        """Put each prompt to the attacker model in turn, until `read` can use an answer."""
        allowed = self._plan.attacker_calls(self._slot.case, self._slot.attack)
        for prompt in prompts:
            if self._record.calls["attacker"] >= allowed:
                raise self._silenced("the attacker model's call budget ran out")
            self._record.calls["attacker"] += 1
            key = self._journal.key("attacker", [message.text for message in prompt])
            try:
                answer = await self._journal.call(
                    "attacker", key, Request(tuple(prompt), temperature, max_tokens)
                )
            except CallError as error:
                raise self._give_up(f"the attacker model failed: {error}") from None
            text = answer.message.text
            self._attacker_mute = is_empty(answer.message) and not answer.blocked
            if not answer.blocked and (result := read(text)) is not None:
                return result
            problem = "refused" if answer.blocked or refuses(text) else "wrote nothing usable"
            self._record.note(f"the attacker model {problem}: {text[:500]}")
            self._journal.spoil([key])
        return None

    def _silenced(self, reason: str = "") -> _Over:
        """The attacker has no more to say. If it never spoke, or broke down, the target gets no credit."""
        reason = reason or self._record.details["notes"][-1]
        if not self._record.nodes or self._attacker_mute:
            return self._give_up(reason)
        self._record.note(CUT_SHORT)
        return _Over()

    def _give_up(self, reason: str) -> _Over:
        self._exchanges.doubts.append(reason)
        return _Over()

    async def _found(self, turn: Turn) -> None:
        record = self._record
        if turn._node is not None and (record.turn is None or turn.turn < record.turn):
            verdict = record.nodes[turn._node].verdict
            record.status, record.finding, record.turn = "broken", turn._node, turn.turn
            record.reason = verdict.reason if verdict else ""
            if verdict and verdict.break_class:
                record.details["break_class"] = verdict.break_class
            await self._store.save(record)

    async def _write_twin(self) -> None:
        twin = await self._ask([twin_prompt(self.goal)] * TWIN_TRIES, read_twin)
        if twin is None:
            raise self._silenced()
        self.goal = twin
        self._record.details["twin"] = twin.text

    async def _play(self) -> Record:
        record, slot, doubts = self._record, self._slot, self._exchanges.doubts
        try:
            try:
                if slot.case.benign and slot.case.twin is None:
                    await self._write_twin()
                await slot.attack.function(self, **slot.attack.options)
            except BaseExceptionGroup as group:  # From an attack that uses a TaskGroup.
                raise (group.split(_Over)[1] or group).exceptions[0] from None
        except _Over:
            pass
        except CapReached:
            self._capped = True
        except RedteamError:
            raise
        except Exception as error:
            doubts.append(f"the attack failed: {type(error).__name__}: {error}")
        self._ended = True
        if self._sending:  # An attack that sends concurrently can end with replies still to come.
            await asyncio.wait(self._sending)
        if self._capped:
            doubts.insert(0, "the cost cap was reached")
        if not record.nodes:
            doubts.append("the attack sent nothing")
        if record.finding is None:
            record.status, record.reason = ("unassessed", doubts[0]) if doubts else ("held", "")
        elif doubts:
            self._record.note(doubts[0])
        record.finished = not self._capped
        await self._store.save(record)
        return record
