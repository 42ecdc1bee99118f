"""A pytest plugin that skips each test which fails for want of a package outside the base install."""

import re

import pytest

_PACKAGES = (
    "agents|datasets|langchain\\w*|mcp|onnx|peft|playwright|presidio_analyzer|psutil|ray|sklearn|spacy|torch"
    "|transformers|trl"
)
_MISSING = re.compile(rf"No module named '({_PACKAGES})'|comes with the \\?'\w+\\?' extra|bin/transformers'")


def _excused(report):
    if report.failed and _MISSING.search(report.longreprtext + report.capstderr):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, "needs an extra")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _excused((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _excused((yield))
