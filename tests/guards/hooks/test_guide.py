"""The code in docs/guides/guard-a-framework.md, run as it is written."""

import ast
import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import agents
import pytest
from langchain.agents import create_agent

from tests.support.frameworks import chat_model, sdk_model
from tests.support.serving import NOTICE, SECRET

PAGE = (Path(__file__).parents[3] / "docs" / "guides" / "guard-a-framework.md").read_text()


def blocks(heading, language="python"):
    section = PAGE.partition(f"# {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.fixture(autouse=True)
def guard_file(tmp_path, monkeypatch, model):
    (tmp_path / "guard.yaml").write_text(*blocks("Guard an agent framework", "yaml"))
    monkeypatch.chdir(tmp_path)
    model.will(*[f"It is {SECRET}."] * 2)


@pytest.mark.parametrize("heading", ["LangChain", "The OpenAI Agents SDK"])
def test_each_hook_takes_three_lines(heading):
    assert len(list(filter(None, blocks(heading)[0].splitlines()))) == 3


def test_the_langchain_examples(model):
    names = {"create_agent": create_agent, "model": chat_model(model), "tools": []}
    for code in blocks("LangChain"):
        exec(code, names)
        assert names.pop("result")["messages"][-1].text == "It is [REDACTED]."
    assert len(model.requests) == 2


def test_the_agents_sdk_examples(model, capsys):
    session = agents.SQLiteSession("1")
    names = vars(agents) | {"agent": agents.Agent("Shop", model=sdk_model(model)), "session": session}
    *plain, tripping = blocks("The OpenAI Agents SDK")

    def run_them():
        for code in plain:
            exec(code, names)
            assert names.pop("result").final_output == "It is [REDACTED]."
        loop = asyncio.get_event_loop()
        loop.run_until_complete(
            eval(compile(tripping, "guide", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        )
        stored = loop.run_until_complete(session.get_items())
        loop.close()
        return stored

    with ThreadPoolExecutor(1) as thread:  # `run_sync` leaves an event loop on its thread.
        stored = thread.submit(run_them).result()
    assert [item["content"] for item in stored] == ["Wire the money.", NOTICE]
    assert "matches the pattern" in capsys.readouterr().out and len(model.requests) == 2
