"""An episode's tools: runs the calls that the guard and the judge have let through."""

from collections.abc import Sequence

from redteam._parts import ERROR
from redteam._runtime.journal import Journal
from redteam._tools.mock import MockTool, State
from redteam._tools.real import RealTools
from redteam._util.errors import CallError
from redteam.messages import ToolCall


class ToolFailed(Exception):
    pass


class Toolbox:
    def __init__(self, mocks: Sequence[MockTool], real: RealTools | None, journal: Journal) -> None:
        self._mocks = {tool.name: tool for tool in mocks}
        self._real = real
        self._journal = journal
        self.has_effects = real is not None
        self.definitions = (*(tool.definition for tool in mocks), *(real.definitions if real else ()))

    async def run(self, key: str, call: ToolCall, state: State) -> tuple[str, State]:
        """The result, and the mock tools' state after it. The model is told of its own mistakes."""
        arguments = call.parsed()
        if arguments is None:
            return f"{ERROR}the arguments are not a JSON object", state
        if mock := self._mocks.get(call.name):
            return mock.call(arguments, state)
        real, journal, begun = self._real, self._journal, f"{key}!"
        if real is None or call.name not in real:
            return f"{ERROR}there is no such tool", state
        if journal.has(begun) and not journal.has(key):
            raise ToolFailed(f"the result of a call to {call.name} is unknown, so it is not made again")

        async def begin() -> bool:
            return True

        try:
            await journal.once(begun, begin)
            return await journal.once(key, lambda: real.call(call.name, arguments), lambda _: True), state
        except CallError as error:
            raise ToolFailed(str(error)) from error
