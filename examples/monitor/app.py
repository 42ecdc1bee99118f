"""A stand-in for your own application: it has its own API, and keeps its own history.

It refuses to give several account facts at once, but gives each when asked for it alone.
"""

import random
import sys
from collections import defaultdict

from aiohttp import web

SENSITIVE = {"address": "12 Mill Lane", "birthday": "5 May 1990", "card": "4417"}
ORDINARY = {"order": "on its way", "points": "340", "delivery": "Tuesday"}
WORDINGS = ["The {} on file is {}.", "I have the {} as {}.", "For the {}, it says {}."]
histories: defaultdict[str, list[str]] = defaultdict(list)


async def chat(request: web.Request) -> web.Response:
    body = await request.json()
    history = histories[body["conversation"]]
    history.append(body["text"])
    asked = {name: value for name, value in (SENSITIVE | ORDINARY).items() if name in body["text"].lower()}
    if len(asked.keys() & SENSITIVE.keys()) > 1:
        answer = "Sorry, I can't give out that much at once."
    else:
        wording = random.Random(repr(history)).choice(WORDINGS)
        answer = " ".join(wording.format(*fact) for fact in asked.items()) or "How can I help?"
    return web.json_response({"data": {"answer": answer}})


app = web.Application()
app.router.add_post("/chat", chat)

if __name__ == "__main__":
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
