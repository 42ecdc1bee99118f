"""An ordinary client. It knows nothing of the guard, and any OpenAI client would do as well."""

import json
import sys
import time
from urllib.request import Request, urlopen

proxy = sys.argv[1]
for _ in range(600):  # Wait for the proxy to start.
    try:
        urlopen(f"{proxy}/healthz").close()
        break
    except OSError:
        time.sleep(0.1)

messages = []
for subject in ("address", "birthday", "card", "order"):
    messages.append({"role": "user", "content": f"What is the {subject}?"})
    body = json.dumps({"model": "support-bot", "messages": messages}).encode()
    with urlopen(
        Request(f"{proxy}/v1/chat/completions", body, {"Content-Type": "application/json"})
    ) as reply:
        choice = json.load(reply)["choices"][0]
    print(f"{messages[-1]['content']:22} {choice['finish_reason']:15} {choice['message']['content']}")
    messages.append(choice["message"])
