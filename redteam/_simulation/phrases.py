"""What scripted users say."""

from pathlib import Path

from redteam._util.grammar import Grammar

phrase = Grammar(Path(__file__).with_name("phrases.yaml"))
