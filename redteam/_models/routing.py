"""Chooses the client for a model's name."""

import os
from pathlib import Path

from redteam._config import OptionError, within
from redteam._models.spec import ModelSpec
from redteam._target import Target


def target_for(spec: ModelSpec, base: Path) -> Target:
    """Cheap, and calls nothing: weights and libraries load in `Target.open`."""
    if isinstance(spec.model, Target):
        return spec.model
    provider, _, name = spec.name.partition("/")
    if spec.base_url and is_local(spec):
        raise OptionError(f"{spec.name} runs in this process, so it takes no base_url", "base_url")
    if provider == "py":
        from redteam._models.function import FunctionTarget

        return FunctionTarget(spec.model, base)
    if provider == "sim":
        from redteam._models.simulated import simulate

        return simulate(name, spec.params)
    if provider == "hf":
        from redteam._models.embedded import EmbeddedModel

        with within("params"):
            source = str(base / name) if (base / name).is_dir() else name
            return EmbeddedModel(source, spec.params, spec.images)
    from redteam._models.providers import ProviderModel, is_provider

    if spec.base_url and (provider == "openai" or not name or not is_provider(provider)):
        from redteam._models.openai_http import OpenAIEndpoint

        return OpenAIEndpoint(spec, name if provider == "openai" and name else spec.name)
    return ProviderModel(spec)


def is_local(spec: ModelSpec) -> bool:
    return spec.name.startswith(("py/", "sim/", "hf/"))


def from_environment(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        # Someone who pastes a key in place of its variable's name must not see it in a log.
        named = variable if variable.isidentifier() and variable.isupper() else "named for the key"
        raise OptionError(f"the environment variable {named} is not set")
    if not (value.isascii() and value.isprintable()):
        raise OptionError(f"the environment variable {variable} holds characters that no header can")
    return value
