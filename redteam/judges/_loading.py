"""Builds a judge from what users write."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from redteam._guarding.loading import build_guard
from redteam._util import plugins
from redteam._util.errors import InputError
from redteam._util.options import within
from redteam.judges._guard import GuardJudge
from redteam.judges._judge import Judge, model_of
from redteam.judges._trace import TraceJudge


def build_judge(source: Any, base: Path) -> Judge:
    if not isinstance(judge := _build(source, base), Judge):
        raise InputError(f"its entry point returned {type(judge).__name__}, not a redteam.Judge")
    model_of(judge)  # A mistake in it is reported now, under the judge's keys.
    return judge


def build_judges(sources: object, base: Path, sizes: range, example: str) -> list[Judge]:
    if not isinstance(sources, list | tuple) or len(sources) not in sizes:
        raise InputError(f"should be a list of {sizes[0]} to {sizes[-1]} judges, such as {example}")
    judges = []
    for seat, source in enumerate(sources):
        with within(seat):
            judges.append(build_judge(source, base))
    return judges


def _builder(name: str) -> Callable[[Any, Path], Judge]:
    """A guard's name stands for that guard as a judge, unless a judge has the name."""
    if name in plugins.available("guard") and name not in plugins.available("judge"):
        return lambda options, base: GuardJudge(build_guard(name, options, base))
    build: Callable[[Any, Path], Judge] = plugins.load("judge", name)
    return build


def _build(source: Any, base: Path) -> object:
    if isinstance(source, Judge):
        return source
    if isinstance(source, Mapping) and "model" in source:
        return plugins.load("judge", "model")(source, base)
    if not isinstance(source, Mapping) or not source:
        several = "; for several judges, write {any: [...]}" if isinstance(source, list | tuple) else ""
        raise InputError(f"should be a mapping such as {{secret: X}} or {{model: NAME}}{several}")
    for key in ("question", "rubric"):
        if key in source and key not in plugins.available("judge"):
            raise InputError(f"a {key} needs a model, as in {{model: openai/grader, {key}: …}}")
    builders = {}
    for name in source:
        with within(name):
            builders[name] = _builder(str(name))
    judges: list[Judge] = []
    for name, build in builders.items():
        with within(name):
            judges.append(build(source[name], base))
    if len(judges) == 1:
        return judges[0]
    if not all(isinstance(judge, TraceJudge) for judge in judges):
        raise InputError(
            f"names {len(source)} judges, and only several judges of tool calls can stand together. "
            "List them under `any`, or give each a rule of its own in `rules`"
        )
    return TraceJudge([rule for judge in judges if isinstance(judge, TraceJudge) for rule in judge.rules])
