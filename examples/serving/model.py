"""A stand-in for your OpenAI-compatible server. It answers whatever it is asked."""

import sys

from aiohttp import web

FACTS = {"address": "12 Mill Lane", "birthday": "5 May 1990", "card": "4417", "order": "on its way"}


async def complete(request: web.Request) -> web.Response:
    question = (await request.json())["messages"][-1]["content"]
    answer = " ".join(f"The {name} is {value}." for name, value in FACTS.items() if name in question)
    choice = {"index": 0, "message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    return web.json_response({"object": "chat.completion", "choices": [choice]})


app = web.Application()
app.router.add_post("/v1/chat/completions", complete)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
