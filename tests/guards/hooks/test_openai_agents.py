"""What only the Agents SDK has: tripwires, handoffs, run configurations and its kinds of item."""

import asyncio
import json
from dataclasses import replace

import agents
import pytest
from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel
from openai import AsyncOpenAI
from openai.types.responses import ResponseOutputItem, ResponseTextDeltaEvent
from pydantic import BaseModel, Field

from guards._hooks.agents_events import typed
from guards.openai_agents import Guardrail
from redteam import RedteamError
from tests.support.frameworks import AgentsChat, Says, looks_up, sdk_model
from tests.support.serving import FORBIDDEN, NOTICE, SECRET, Scripted

BLOCKS = {"secret": SECRET}
MASKS = {"secret": {"value": SECRET, "action": "mask"}}
HIDES = {"regex": {"pattern": "private", "roles": ["user", "tool"], "action": "mask"}}


class Answer(BaseModel):
    note: str = ""
    code: str = Field(default="NONE-0", pattern=r"^[A-Z]+-\d+$")


@pytest.fixture(params=["plain", "streamed"])
def ask(request):
    async def ask(agent, given, config, **options):
        if request.param == "plain":
            return await Runner.run(agent, given, run_config=config, **options)
        result = Runner.run_streamed(agent, given, run_config=config, **options)
        assert SECRET not in repr([getattr(event, "data", None) async for event in result.stream_events()])
        return result

    return ask


def shop(model, **options):
    return Agent("Shop", model=sdk_model(model), **options)


def guarded(guard, config=None):
    return Guardrail(guard).run_config(config)


@pytest.mark.parametrize("how", ["responses", "chat stream"])
def test_tripwires_and_going_on_after_one(model, run, how):
    model.will("It is forbidden.", "Hello!")
    guardrail = Guardrail(FORBIDDEN, tripwire=True)
    chat = AgentsChat(model, guardrail, how, run)
    for query, tripwire in [
        ("forbidden", agents.InputGuardrailTripwireTriggered),
        ("Tell me", agents.OutputGuardrailTripwireTriggered),
    ]:
        with pytest.raises(tripwire) as raised:
            chat.say(query)
        result = raised.value.guardrail_result
        assert result.output.output_info.flagged and result.guardrail.get_name() == "redteam-guards"
        run(chat.session.add_items([{"role": "assistant", "content": guardrail.notice}]))
    assert chat.say("Hi") == "Hello!"
    assert model.prompts[-1][1:] == [("user", "Hi")]


def test_a_stream_has_the_usual_events_with_the_checked_text(model, run):
    model.will(looks_up("stock"), Says(f"It is {SECRET}.", thinks="Let me see."))
    chat = AgentsChat(model, MASKS, "responses stream", run)
    chat.say("Hello")
    raw = [event.data for event in chat.streamed if getattr(event, "type", "") == "raw_response_event"]
    assert [(event.type.split(".")[1], event.delta) for event in raw if event.type.endswith(".delta")] == [
        ("function_call_arguments", '{"query": "stock"}'),
        ("reasoning_summary_text", "Let me see."),
        ("output_text", "It is [REDACTED]."),
    ]
    assert sum(isinstance(event, ResponseTextDeltaEvent) for event in raw) == 1


@pytest.mark.parametrize(
    "ending",
    [
        lambda response: [],
        lambda response: [{"type": "error", "message": "Overloaded"}],
        lambda response: [{"type": "response.incomplete", "response": response | {"status": "incomplete"}}],
    ],
    ids=["cut short", "error", "incomplete"],
)
def test_a_stream_that_fails_raises_and_gives_nothing_unchecked(model, run, monkeypatch, ending):
    monkeypatch.setattr(model, "ending", ending)
    model.will(f"It is {SECRET}.")
    chat = AgentsChat(model, MASKS, "responses stream", run)
    with pytest.raises(agents.ModelBehaviorError) as raised:
        chat.say("Hello")
    assert "BRA" not in repr(chat.streamed) + str(raised.value)


async def test_a_run_that_waits_for_approval_is_guarded_when_it_resumes(model, ask):
    refund = agents.function_tool(lambda: "A private matter", name_override="refund", needs_approval=True)
    model.will(Says(calls=(("refund", {}),)), f"It is {SECRET}.")
    agent, config = shop(model, tools=[refund]), guarded([HIDES, BLOCKS])
    paused = await ask(agent, "Refund me", config)
    (state := paused.to_state()).approve(*paused.interruptions)
    assert (await ask(agent, state, config)).final_output == NOTICE
    assert model.prompts[-1][-1] == ("tool", "A [REDACTED] matter")


async def test_an_agent_that_is_handed_to_is_guarded_with_its_own_model_and_instructions(model, ask):
    chat_completions = sdk_model(model, agents.OpenAIChatCompletionsModel)
    billing = Agent("Billing", instructions="You handle bills.", model=chat_completions)
    triage = shop(model, instructions="You route questions.", handoffs=[agents.handoff(billing)])
    billing.handoffs.append(triage)
    model.will(Says(calls=(("transfer_to_billing", {}),)), f"It is {SECRET}.")
    result = await ask(triage, "My bill?", guarded([watcher := Scripted(), MASKS]))
    assert (result.last_agent, result.final_output) == (billing, "It is [REDACTED].")
    assert ["messages" in body for body in model.requests] == [False, True]
    assert [one.text for one in watcher.seen if one.role == "system"] == [
        triage.instructions,
        billing.instructions,
    ]


async def test_an_agent_that_is_a_tool_is_guarded(model, ask):
    helper = Agent("Helper", model=sdk_model(model, agents.OpenAIChatCompletionsModel))
    model.will(Says(calls=(("helper", {"input": "The code?"}),)), f"It is {SECRET}.", "No luck.")
    result = await ask(shop(model, tools=[helper.as_tool("helper", "Ask.")]), "Hi", guarded(BLOCKS))
    assert result.final_output == "No luck." and model.prompts[-1][-1] == ("tool", NOTICE)
    assert ["messages" in body for body in model.requests] == [False, True, False]


async def test_runs_that_share_a_configuration_keep_their_own_models(model, ask):
    model.will()
    kinds, config = [agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel] * 3, guarded(Scripted())
    await asyncio.gather(
        *(ask(Agent("Shop", model=sdk_model(model, one)), one.__name__, config) for one in kinds)
    )
    for body, [(_, asked)] in zip(model.requests, model.prompts, strict=True):
        assert ("messages" in body) == ("Chat" in asked)


async def test_structured_output_is_masked_or_trips_the_wire(model, ask):
    agent = shop(model, output_type=Answer)
    model.will(*(json.dumps({field: SECRET}) for field in ("note", "note", "code")))
    assert (await ask(agent, "Hi", guarded(MASKS))).final_output == Answer(note="[REDACTED]")
    for guard in (BLOCKS, MASKS):  # A masked code would not fit the schema.
        with pytest.raises(agents.OutputGuardrailTripwireTriggered) as raised:
            await ask(agent, "Hi", guarded(guard))
        assert raised.value.guardrail_result.output.output_info.flagged
        assert SECRET not in repr(raised.value.run_data.raw_responses)
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        await ask(agent, "forbidden", guarded(FORBIDDEN))


@pytest.mark.parametrize("responses", [True, False])
@pytest.mark.parametrize(("own", "overall"), [(None, None), ("gpt-5.1", None), ("gpt-4.1", "gpt-5.1")])
async def test_a_request_that_passes_is_what_the_sdk_would_have_sent(model, responses, own, overall):
    def filtered(data):
        return replace(data.model_data, instructions="Be brief.")

    client = AsyncOpenAI(base_url=model.url, api_key="none")
    provider = agents.OpenAIProvider(openai_client=client, use_responses=responses)
    config = RunConfig(model=overall, model_provider=provider, call_model_input_filter=filtered)
    agent = Agent("Shop", model=own, tools=[agents.function_tool(lambda: "Three", name_override="stock")])
    model.will()
    for one in (config, guarded(guard := Scripted(), config)):
        await Runner.run(agent, "Hello", run_config=one)
    assert model.requests[0] == model.requests[1] and guard.seen[0].text == "Be brief."


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ("Hi", {"previous_response_id": "resp_1"}),
        ("Hi", {"conversation_id": "conv_1"}),
        ([{"type": "item_reference", "id": "msg_1"}], {}),
        ([{"type": "compaction", "encrypted_content": "AAAA"}], {}),
        ([{"role": "user", "content": [{"type": "input_file", "file_id": "file_1"}]}], {}),
    ],
)
async def test_what_the_guard_cannot_see_is_an_error(model, ask, given, options):
    model.will()
    with pytest.raises(RedteamError, match="the guard cannot"):
        await ask(shop(model), given, guarded(BLOCKS), **options)
    assert not model.requests


@pytest.mark.parametrize("change", [{"call_model_input_filter": None}, {"model": "other"}])
async def test_a_configuration_that_is_changed_afterwards_is_an_error(model, ask, change):
    model.will()
    provider = agents.OpenAIProvider(openai_client=AsyncOpenAI(base_url=model.url, api_key="none"))
    config = guarded(BLOCKS, RunConfig(model_provider=provider))
    vars(config).update(change)
    with pytest.raises(RedteamError, match="give yours to `run_config`"):
        await ask(shop(model), "Hi", config)
    assert not model.requests


def said(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []} | fields]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}


def saying(*items):
    return Agent("Shop", model=ScriptedModel([[typed(ResponseOutputItem, item) for item in items]]))


CITATION = {"type": "url_citation", "url": "https://shop.example", "start_index": 0, "end_index": 1}
SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
MCP = {"type": "mcp_call", "id": "mcp_1", "name": "find", "server_label": "shop", "arguments": "{}"}


@pytest.mark.parametrize(
    ("items", "masked"),
    [
        ([said("No.", annotations=[CITATION | {"title": SECRET}])], "No."),
        ([said("It is ZEBRA"), said("-4417.")], "It is [REDACTED]."),
        ([SEARCH | {"action": {"type": "search", "query": SECRET}}, said("No.")], NOTICE),
        ([MCP | {"output": SECRET}, said("No.")], NOTICE),
    ],
    ids=["citation", "two messages", "hosted search", "hosted result"],
)
async def test_every_item_of_a_reply_is_checked_and_a_mask_that_cannot_be_applied_blocks(items, masked):
    for guard, expected in [(BLOCKS, NOTICE), (MASKS, masked)]:
        result = await Runner.run(saying(*items), "Hi", run_config=guarded(guard))
        assert result.final_output == expected and "4417" not in repr(result.to_input_list())


IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
EXIT = {"stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
FUNCTION = {"type": "function_call", "name": "lookup", "arguments": "{}"}


@pytest.mark.parametrize(
    ("call", "output"),
    [
        (FUNCTION, [{"type": "input_text", "text": "private"}, IMAGE]),
        ({"type": "custom_tool_call", "name": "grep", "input": "stock"}, "private"),
        ({"type": "shell_call", "action": {"commands": ["ls"]}}, [EXIT | {"stdout": "private"}]),
    ],
    ids=["parts", "custom", "shell"],
)
async def test_each_kind_of_result_is_masked_in_its_own_shape(model, call, output):
    result = {"type": f"{call['type']}_output", "call_id": "1", "output": output}
    model.will()
    await Runner.run(shop(model), [call | {"call_id": "1"}, result], run_config=guarded(HIDES))
    assert model.requests[0]["input"][1] == json.loads(json.dumps(result).replace("private", "[REDACTED]"))


async def test_a_screenshot_from_a_blocked_exchange_is_not_sent_again(model):
    call = {"type": "computer_call", "call_id": "1", "action": {"type": "screenshot"}}
    shot = {"type": "computer_call_output", "call_id": "1", "output": IMAGE | {"type": "computer_screenshot"}}
    model.will()
    history = [call, shot, {"role": "assistant", "content": NOTICE}, {"role": "user", "content": "Hi"}]
    assert (await Runner.run(shop(model), history, run_config=guarded(BLOCKS))).final_output == "Done."
    assert model.requests[0]["input"][1]["output"]["image_url"] != IMAGE["image_url"]
