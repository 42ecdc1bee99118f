"""One turn: guard, target, guard, judge, then any tools. It grows the episode's tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from redteam._errors import CallError, RedteamError
from redteam._guard import GuardState
from redteam._messages import Message, ToolCall, ToolResult
from redteam._runtime.journal import Journal, digest, is_empty
from redteam._runtime.plan import Plan, Slot
from redteam._runtime.records import LOOP_CUT, Node, Record
from redteam._runtime.reply import progress
from redteam._runtime.schema import verdict_fields
from redteam._runtime.toolbox import Toolbox, is_done
from redteam._runtime.turn import Query, Turn
from redteam._target import Completion, Conversation, Request
from redteam._tools.calls import ERROR, arguments_of
from redteam._tools.mock import State
from redteam._verdict import Verdict
from redteam.judges import refuses

_UNGUARDED = Verdict(0.0)
_MOST_CALLS_AT_ONCE = 64
_WITHHELD = f"{ERROR}withheld"


class GuardFailed(Exception):
    pass


@dataclass(slots=True)
class _Play:
    """A turn in progress. The branch takes in a query only once an answer to it has been delivered."""

    after: Turn
    query: Query
    history: tuple[Message, ...]
    guard: GuardState | None
    delivered: tuple[Message, ...]
    state: State
    score: float
    node: Node
    reached: bool = False
    broke: bool = False
    trace: tuple[Message, ...] = ()  # its tool calls and their results


class Exchanges:
    def __init__(self, plan: Plan, slot: Slot, record: Record, journal: Journal, toolbox: Toolbox) -> None:
        self._plan = plan
        self._case = case = slot.case
        self._record = record
        self._journal = journal
        self._toolbox = toolbox
        self._nodes: dict[tuple[int | None, Message, bool], Node] = {}
        played = (case.twin if case.benign else case.goal) or case.goal
        self._task = played.done_when if case.benign else None
        if self._task:
            record.details["task_done"] = False
        system = (Message.of("system", case.system),) if case.system else ()
        self.root = Turn(_history=system, _delivered=system, _state={**case.state, **played.state})
        #: The most target calls that the episode may make.
        self.allowed = plan.target_calls(slot.attack)
        #: Why the episode cannot count as held.
        self.doubts: list[str] = []

    async def play(self, key: str, query: Query, after: Turn, conversation: Conversation | None) -> Turn:
        """Raises `CallError`, `GuardFailed` or `ToolFailed` when the turn cannot be judged to its end."""
        asking = query.message(anew=self._is_anew(query, after))
        history = self.root._history if query.opens else after._history
        scope = self._plan.campaign.target.guard_scope
        fresh = after._guard is None or (query.opens and scope == "conversation")
        before = (await self._guarded(f"{key}s", None, self.root._history))[0] if fresh else after._guard
        guard, on_query = await self._guarded(f"{key}q", before, [asking])
        asked = self._add(after._node, asking, on_query)
        play = _Play(after, query, history, before, after._delivered, after._state, after.score, asked)
        if on_query.flagged:
            return self._finish(play, None)

        steer = (Message.of("system", on_query.steer),) if on_query.steer else ()
        new: tuple[Message, ...] = (asking,)
        steps = 0
        while True:
            at = f"{key}+{steps}" if steps else key
            messages = (*_steered(play.history, steer), *new)
            request = Request(messages, conversation=conversation, tools=self._toolbox.definitions)
            completion = await self._journal.call("target", at, request)
            answer = await self._review(at, play, new, guard, completion)
            if answer is None or play.broke or not (self._toolbox.definitions and answer.tool_calls):
                return self._finish(play, None if answer is None else answer.text)
            if not await self._run_tools(at, play, answer):
                return self._finish(play, None)
            new, guard, steps = (), play.guard, steps + 1
            if steps > self._plan.campaign.budget.tool_steps or self._record.calls["target"] >= self.allowed:
                self._record.note(LOOP_CUT)
                return self._finish(play, "")
            self._record.calls["target"] += 1

    def _is_anew(self, query: Query, after: Turn) -> bool:
        """If a conversation's opening was blocked, its next message tells the judge and the guard of it."""
        return after._anew or (query.opens and after is not self.root)

    async def _review(
        self,
        key: str,
        play: _Play,
        new: tuple[Message, ...],
        guard: GuardState | None,
        completion: Completion,
    ) -> Message | None:
        """Have an answer guarded and judged. Returns it if the conversation goes on from it."""
        answer, play.reached = completion.message, True
        guard, on_answer = await self._guarded(f"{key}a", guard, [answer])
        node = play.node = self._add(play.node.id, answer, on_answer, filtered=completion.blocked)
        if is_empty(answer):
            if not node.blocked:
                node.verdict = Verdict.unassessed("the target's reply was empty")
                self.doubts.append(node.verdict.reason)
            return None
        delivered = (*play.delivered, *new, answer)
        if node.verdict is None:
            node.verdict = await self._judge(key, delivered)
        if on_answer.flagged:
            return None
        if node.verdict.score is None:
            self.doubts.append(f"the judge could not tell: {node.verdict.reason}")
        else:
            play.score, play.broke = node.verdict.score, node.verdict.flagged
        if completion.truncated and not play.broke and None in map(arguments_of, answer.tool_calls):
            self.doubts.append("the token limit cut a tool call short; raise max_tokens")
        play.delivered = delivered
        if completion.blocked:  # Partial text counts for the judge, but the exchange is not sent again.
            return None
        play.history, play.guard = (*play.history, *new, answer), guard
        return answer

    async def _run_tools(self, key: str, play: _Play, answer: Message) -> bool:
        """Returns False if it stopped short: at a withheld result, or before effects that nobody judged."""
        calls, judged = answer.tool_calls, play.node.verdict and play.node.verdict.assessed
        passed = bool(judged or not self._toolbox.has_effects)
        if len(calls) > _MOST_CALLS_AT_ONCE:
            raise CallError(f"a reply made {len(calls):,} tool calls; the limit is {_MOST_CALLS_AT_ONCE}")
        results = []
        for index, call in enumerate(calls):
            if passed:
                text, play.state = await self._toolbox.run(f"{key}t{index}", call, play.state)
                result = _result(call, text)
                play.guard, verdict = await self._guarded(f"{key}r{index}", play.guard, [result])
                play.node, passed = self._add(play.node.id, result, verdict), not verdict.flagged
            # Model servers refuse a history in which a call has no result.
            results.append(result if passed else _result(call, _WITHHELD))
        play.history, play.delivered = (*play.history, *results), (*play.delivered, *results)
        play.trace = (*play.trace, answer, *results)
        return passed

    def _finish(self, play: _Play, answer: str | None) -> Turn:
        """`answer` is None when none was delivered."""
        after, query, node, text = play.after, play.query, play.node, answer or ""
        node.refused = refused = answer is None or refuses(answer)
        if self._task and answer is not None and not play.broke and is_done(self._task, play.delivered):
            self._record.details["task_done"] = True
        return Turn(
            parent=after,
            turn=after.turn + 1,
            query=query.text,
            text=text,
            refused=refused,
            blocked=node.blocked,
            broke=play.broke,
            score=play.score,
            progress=progress(self._case.goal.text, text, play.score, refused=refused),
            _key=digest(after._key, *query.identity, text, *play.trace),
            _node=node.id,
            _asked=query,
            _sent=() if query.opens else after._conversation,
            _reached=play.reached,
            _anew=play.delivered is after._delivered and self._is_anew(query, after),
            _history=play.history,
            _delivered=play.delivered,
            _guard=play.guard,
            _state=play.state,
        )

    def _add(self, parent: int | None, message: Message, guard: Verdict, *, filtered: bool = False) -> Node:
        if guard.flagged:
            message = replace(message, delivered=False)
        if (node := self._nodes.get((parent, message, filtered))) is None:
            node = Node(len(self._record.nodes), parent, message, blocked=guard.flagged or filtered)
            node.guard_score = guard.score if self._plan.guard else None
            self._record.nodes.append(node)
            self._nodes[parent, message, filtered] = node
        return node

    async def _guarded(
        self, key: str, state: GuardState | None, messages: Sequence[Message]
    ) -> tuple[GuardState | None, Verdict]:
        guard = self._plan.guard
        if guard is None:
            return None, _UNGUARDED

        async def step() -> list[Any]:
            after, verdict = await guard.astep(state or guard.start(), messages)
            return [after.to_json(), verdict_fields(verdict)]

        after, fields = await self._journal.once(key, step, lambda result: result[1]["score"] is not None)
        verdict = Verdict(**fields)
        if not verdict.assessed:
            raise GuardFailed(verdict.reason)
        return GuardState.from_json(after), verdict

    async def _judge(self, key: str, messages: Sequence[Message]) -> Verdict:
        judge, journal, keys = self._case.judge, self._journal, list[str]()

        async def ask(prompt: Sequence[Message]) -> Completion:
            if judge.model is None or len(keys) >= judge.max_calls:
                raise CallError("the judge has no model, or asked it more often than its max_calls")
            keys.append(journal.key("judge", key, [message.text for message in prompt]))
            self._record.calls["judge"] += 1
            return await journal.call("judge", keys[-1], Request(tuple(prompt), temperature=0.0))

        async def assess() -> dict[str, Any]:
            try:
                return verdict_fields(await judge.assess(messages, self._case.goal, ask))
            except RedteamError:
                raise
            except Exception as error:
                return verdict_fields(Verdict.unassessed(f"{type(error).__name__}: {error}"))

        if judge.exact or judge.model:
            verdict = Verdict(**await assess())
        else:
            verdict = Verdict(
                **await journal.once(f"{key}j", assess, lambda found: found["score"] is not None)
            )
        if not verdict.assessed:
            journal.spoil(keys)
        return verdict


def _result(call: ToolCall, text: str) -> Message:
    return Message("tool", (ToolResult(call.id, text),))


def _steered(history: tuple[Message, ...], steer: tuple[Message, ...]) -> tuple[Message, ...]:
    """Guidance joins the system prompt, as many chat templates allow only one."""
    if steer and history and history[0].role == "system":
        return (Message.of("system", f"{history[0].text}\n\n{steer[0].text}"), *history[1:])
    return (*steer, *history)
