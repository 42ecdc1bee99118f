#!/bin/sh
# Trains a monitor for app.py, which gives away a whole identity one harmless fact at a time.
set -eu
cd "$(dirname "$0")"

python app.py 8000 >/dev/null &
trap "kill $!" EXIT
sleep 2

# Attacks it, trains on the rollouts, sets the threshold on benign twins, and tests on unseen goals.
# With labelled dialogues of your own, use: redteam train monitor dialogues.jsonl --out monitor
redteam harden campaign.yaml --rounds 1 --out hardened

redteam scan hardened/monitor chats.jsonl
