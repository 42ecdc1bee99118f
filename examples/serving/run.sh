#!/bin/sh
# Puts guard.yaml in front of model.py. A trained monitor's folder can stand in its place.
set -eu
cd "$(dirname "$0")"

python model.py 8000 &
model=$!
redteam serve guard.yaml --upstream http://127.0.0.1:8000/v1 --port 8080 &
trap "kill $model $!" EXIT

python chat.py http://127.0.0.1:8080
