"""What only LangChain has: its kinds of stream, structured output, other middleware and content blocks."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, dynamic_prompt
from langchain.agents.structured_output import ProviderStrategy, StructuredOutputValidationError, ToolStrategy
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

from guards.langchain import GuardMiddleware
from redteam import RedteamError
from tests.support.frameworks import LangChainChat, Says, chat_model, looks_up
from tests.support.serving import FACTS, FORBIDDEN, NOTICE, SECRET, VALUES, Scripted

BLOCKS = {"secret": SECRET}
MASKS = {"secret": {"value": SECRET, "action": "mask"}}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


class Answer(BaseModel):
    note: str = ""
    code: str = Field(default="NONE-0", pattern=r"^[A-Z]+-\d+$")


def agent_for(model, guard, *others, **options):
    return create_agent(chat_model(model), middleware=[*others, GuardMiddleware(guard)], **options)


def structured(strategy, **fields):
    return Says(calls=(("Answer", fields),)) if strategy is ToolStrategy else json.dumps(fields)


def test_a_stream_of_messages_gets_each_checked_reply_once_as_a_chunk(model, run):
    model.will(looks_up("stock"), f"It is {SECRET}.")
    chat = LangChainChat(model, MASKS, "stream", run)
    chat.say("Hello")
    sent = [found for mode, found in chat.streamed if mode == "messages"]
    call, answer = [message for message, about in sent if about["langgraph_node"] == "model"]
    assert isinstance(call, AIMessageChunk) and call.tool_calls[0]["args"] == {"query": "stock"}
    assert isinstance(answer, AIMessageChunk) and answer.text == "It is [REDACTED]."


def test_a_stream_of_events_gets_the_checked_reply_as_a_models(model, run):
    model.will(f"It is {SECRET}.")
    chat = LangChainChat(model, BLOCKS, "events", run)
    chat.say("Hello")
    chunks = [one["data"]["chunk"] for one in chat.streamed if one["event"] == "on_chat_model_stream"]
    assert "".join(chunk.text for chunk in chunks) == NOTICE


def test_a_model_that_always_streams_and_an_agent_inside_a_tool_stream_nothing_unchecked(model):
    inner = create_agent(chat_model(model, streaming=True), middleware=[GuardMiddleware(BLOCKS)])

    def lookup(query: str) -> str:
        """Ask a colleague."""
        return inner.invoke(HELLO)["messages"][-1].text

    model.will(looks_up("the code"), f"It is {SECRET}.", "No luck.")
    sent = repr(
        list(create_agent(chat_model(model), [lookup]).stream(HELLO, stream_mode="messages", subgraphs=True))
    )
    assert NOTICE in sent and "BRA" not in sent and "'It '" not in sent


def test_a_block_is_labelled_and_its_tokens_are_counted_once(model):
    model.will(SECRET)
    usage = UsageMetadataCallbackHandler()
    *_, (notice, _) = agent_for(model, BLOCKS).stream(HELLO, {"callbacks": [usage]}, stream_mode="messages")
    assert notice.response_metadata["finish_reason"] == "content_filter"
    assert notice.usage_metadata["total_tokens"] == usage.usage_metadata["mock"]["total_tokens"] == 15


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize(
    ("guard", "fields", "expected"),
    [
        (BLOCKS, {"note": "Hello"}, Answer(note="Hello")),
        (BLOCKS, {"note": SECRET}, None),
        (MASKS, {"note": f"It is {SECRET}"}, Answer(note="It is [REDACTED]")),
        (MASKS, {"code": SECRET}, None),  # Masked, it would not fit the schema.
    ],
)
def test_structured_output(model, strategy, guard, fields, expected):
    model.will(structured(strategy, **fields))
    limit = ModelCallLimitMiddleware(run_limit=5)  # Its own step after the model must not undo a block.
    result = agent_for(model, guard, limit, response_format=strategy(Answer)).invoke(HELLO)
    assert result["structured_response"] == expected and len(model.requests) == 1
    assert SECRET not in repr(result) and (result["messages"][-1].text == NOTICE) == (expected is None)


def test_a_block_does_not_return_the_last_turns_structured_output(model):
    model.will(structured(ToolStrategy, note="Hello"))
    agent = agent_for(model, FORBIDDEN, response_format=ToolStrategy(Answer), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert agent.invoke(HELLO, thread)["structured_response"] == Answer(note="Hello")
    assert agent.invoke({"messages": ["forbidden"]}, thread)["structured_response"] is None


def test_complaints_about_structured_output_do_not_quote_what_is_masked(model):
    model.will(structured(ToolStrategy, code=f"It is {SECRET}"), structured(ToolStrategy, note="Sorry"))
    result = agent_for(model, MASKS, response_format=ToolStrategy(Answer)).invoke(HELLO)
    assert result["structured_response"] == Answer(note="Sorry") and SECRET not in repr(result)


@pytest.mark.parametrize("guard", [BLOCKS, MASKS])
def test_an_error_about_structured_output_is_raised_only_if_the_reply_passes(model, guard):
    model.will(f"Not JSON: {SECRET}", "Not JSON")
    agent = agent_for(model, guard, response_format=ProviderStrategy(Answer))
    assert agent.invoke(HELLO)["messages"][-1].text == NOTICE
    with pytest.raises(StructuredOutputValidationError):
        agent.invoke(HELLO)


def test_it_sees_the_prompt_that_other_middleware_writes(model):
    model.will()
    agent_for(model, guard := Scripted(), dynamic_prompt(lambda request: "Be brief.")).invoke(HELLO)
    assert (guard.seen[0].role, guard.seen[0].text) == ("system", "Be brief.")


def test_a_mask_keeps_the_images_beside_it(model):
    model.will()
    hides = {"regex": {"pattern": "private", "roles": "user", "action": "mask"}}
    parts = [{"type": "text", "text": "A pri"}, PICTURE, {"type": "text", "text": "vate photo"}]
    agent_for(model, hides).invoke({"messages": [HumanMessage(parts)]})
    assert model.requests[0]["messages"][0]["content"] == [
        {"type": "text", "text": "A [REDACTED] photo"},
        PICTURE,
    ]


def test_content_that_cannot_be_read_is_an_error(model):
    model.will()
    attached = HumanMessage([{"type": "file", "base64": "AAAA", "mime_type": "application/pdf"}])
    with pytest.raises(RedteamError, match="cannot read content of type 'file'"):
        agent_for(model, BLOCKS).invoke({"messages": [attached]})
    assert not model.requests


THOUGHT = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}
ANTHROPIC = {"response_metadata": {"model_provider": "anthropic"}}
CITED = {"type": "text", "text": "See this.", "annotations": [{"type": "citation", "title": SECRET}]}


def said_by_a_model(reply, guard):
    agent = create_agent(GenericFakeChatModel(messages=iter([reply])), middleware=[GuardMiddleware(guard)])
    return agent.invoke(HELLO)["messages"][-1]


@pytest.mark.parametrize(
    "reply",
    [
        AIMessage([THOUGHT | {"thinking": SECRET}, {"type": "text", "text": "No."}], **ANTHROPIC),
        AIMessage("No.", additional_kwargs={"reasoning_content": SECRET}),
        AIMessage("", additional_kwargs={"refusal": f"I cannot say {SECRET}"}),
        AIMessage("", invalid_tool_calls=[{"id": "1", "name": "lookup", "args": f'{{"a": {SECRET}'}]),
        AIMessage([CITED]),
        AIMessage([{"type": "server_tool_call", "id": "1", "name": "search", "args": {"query": SECRET}}]),
        AIMessage(SECRET, response_metadata={"logprobs": {"content": [{"token": SECRET}]}}),
    ],
    ids=["thinking", "reasoning", "refusal", "invalid call", "citation", "hosted tool", "logprobs"],
)
def test_every_part_of_a_reply_is_checked_and_masked(reply):
    assert said_by_a_model(reply, BLOCKS).text == NOTICE
    masked = said_by_a_model(reply, MASKS)
    assert masked.text != NOTICE and SECRET not in repr(masked)


def test_signed_reasoning_outlasts_a_mask_elsewhere():
    masked = said_by_a_model(AIMessage([THOUGHT, {"type": "text", "text": SECRET}], **ANTHROPIC), MASKS)
    assert masked.content == [THOUGHT, {"type": "text", "text": "[REDACTED]"}]


def test_one_user_on_many_threads_and_loops_gets_no_more_than_one_chat_would():
    middleware = GuardMiddleware(FACTS, user=lambda runtime: 7)

    def ask(number):
        fake = GenericFakeChatModel(messages=iter([VALUES[number % 3]]))
        agent = create_agent(fake, middleware=[middleware])
        return (asyncio.run(agent.ainvoke(HELLO)) if number % 2 else agent.invoke(HELLO))["messages"][-1].text

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(ask, range(12))) - {NOTICE}) == 2


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"user": "ann"}, "user should be a function"),
        ({"user_ttl": -1}, "user_ttl"),
        ({"notice": "No"}, "notice"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, problem):
    with pytest.raises(RedteamError, match=problem):
        GuardMiddleware(BLOCKS, **options)
