"""A guardrail for the OpenAI Agents SDK:

guardrail = Guardrail("guard.yaml")
result = Runner.run_sync(agent, "Hello", run_config=guardrail.run_config())
"""

# ruff: noqa: E402
from redteam.plugin import require_extra

require_extra("openai-agents", "guards.openai_agents", "agents")

from agents import RunConfig

from guards._hooks.agents_model import GuardedModel
from guards._hooks.call import Hook
from redteam.plugin import GuardRunner, GuardSource, InputError

__all__ = ["Guardrail"]


class Guardrail:
    """Checks each call to a model in a run as `redteam serve` does, whichever agent makes it.

    A block ends the run with `notice` as its output. With `tripwire`, or for an agent with an `output_type`,
    it raises the SDK's input or output tripwire instead. A guard's failure raises `GuardError`. A named
    user's state is kept until they have been idle for `user_ttl` seconds, in memory or at the URL `redis`.
    """

    def __init__(
        self,
        guard: GuardSource,
        *,
        notice: str = GuardRunner.notice,
        tripwire: bool = False,
        user_ttl: int = 86400,
        redis: str | None = None,
    ) -> None:
        self._hook = Hook(guard, notice, user_ttl, redis)
        self._tripwire = tripwire
        #: What a blocked reply says.
        self.notice: str = self._hook.runner.notice

    def run_config(self, config: RunConfig | None = None, *, user: str | int | None = None) -> RunConfig:
        """A copy of `config`, or of the default one, under which a run is guarded."""
        if not isinstance(config := RunConfig() if config is None else config, RunConfig):
            raise InputError(f"run_config takes a RunConfig, not {type(config).__name__}")
        return GuardedModel(self._hook, config, user, self._tripwire).config
