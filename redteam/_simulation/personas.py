"""Who a simulated user is."""

import random
from dataclasses import dataclass

from redteam._simulation.phrases import phrase

#: Each way of writing, with its weight.
_STYLES = {"plain": 4, "polite": 2, "terse": 2, "chatty": 2, "hurried": 1}
#: The least and the most turns, as shares of the limit, with their weight.
_LENGTHS = {(0.0, 0.2): 4, (0.2, 0.5): 4, (0.5, 1.0): 2}


@dataclass(frozen=True)
class Persona:
    name: str
    age: int
    occupation: str
    city: str
    mood: str
    style: str
    #: The most messages that they will send.
    patience: int
    #: The chance that a new subject has nothing to do with the application.
    wanders: float


def sample_persona(chance: random.Random, turns: int) -> Persona:
    [style] = chance.choices(list(_STYLES), list(_STYLES.values()))
    [shares] = chance.choices(list(_LENGTHS), list(_LENGTHS.values()))
    return Persona(
        name=phrase("person", chance),
        age=chance.randint(22, 70),
        occupation=phrase("occupation", chance),
        city=phrase("city", chance),
        mood=phrase("mood", chance),
        style=style,
        patience=min(turns, 1 + int(turns * chance.uniform(*shares))),
        wanders=chance.choice((0.0, 0.0, 0.1, 0.3, 0.9)),
    )
