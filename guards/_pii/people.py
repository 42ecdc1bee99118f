"""Finds names and street addresses with Presidio, over a spaCy pipeline that is already installed."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guards._pii.found import Found
from redteam.plugin import OptionError, require_extra

# Presidio knows places, such as a city, but not street addresses.
_STREET = (
    r"\b\d{1,5}[A-Za-z]?,? (?:(?:[A-Z][\w'’-]{0,24}\.?|\d{1,3}(?:st|nd|rd|th)|de|del|la) ){1,4}"
    r"(?:[Ss]treet|St|[Aa]venue|Ave|[Rr]oad|Rd|[Bb]oulevard|Blvd|Lane|Ln|Drive|Dr|Way|Court|Ct|Place|Pl"
    r"|Square|Sq|Terrace|Close|Crescent|Circle|Highway|Hwy|Parkway|Pkwy|Expressway|Plaza|Row|Gardens|Mews"
    r"|Trail|Loop|Alley)\b(?: (?:[NS][EW]?|[EW])\b)?"
    r"|\b(?:P\.? ?O\.? Box|PO BOX) \d{1,6}\b"
)
_HOUSE_NUMBER = re.compile(r"\b\d{1,5}[A-Za-z]? \Z")
_UNIT_OR_POSTCODE = re.compile(
    r"\.?,? (?:(?:Suite|Ste|Apt|Apartment|Unit|Flat|Floor)\.? #?\w{1,5}|#\w{1,5}"
    r"|(?:[A-Z]{2} )?\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b"
)
_MASK = re.compile(r"\[(?:EMAIL|CARD|PHONE|IBAN|NAME|ADDRESS)\]")
_WORD = re.compile(r"\w+")
_POSSESSIVE = re.compile(r"['’]s\Z")


class People:
    def __init__(self, model: str, base: Path) -> None:
        require_extra("presidio", "finding names and addresses", "presidio_analyzer", "spacy")
        from presidio_analyzer import AnalyzerEngine, Pattern, PatternRecognizer, RecognizerRegistry
        from presidio_analyzer.nlp_engine import NerModelConfiguration, SpacyNlpEngine
        from presidio_analyzer.predefined_recognizers import SpacyRecognizer

        pipeline = _load(model, base)
        self._language = pipeline.lang
        labels = dict.fromkeys(("PERSON", "PER"), "PERSON") | dict.fromkeys(("GPE", "LOC", "FAC"), "LOCATION")
        ignored = [label for known in pipeline.pipe_labels.values() for label in known if label not in labels]
        engine: Any = SpacyNlpEngine(
            [{"lang_code": self._language, "model_name": model}],
            NerModelConfiguration(model_to_presidio_entity_mapping=labels, labels_to_ignore=ignored),
        )
        engine.nlp = {self._language: pipeline}  # Left to load a pipeline itself, Presidio may download one.
        street = PatternRecognizer(
            "STREET",
            supported_language=self._language,
            patterns=[Pattern("street", _STREET, 0.9)],
            global_regex_flags=re.MULTILINE,
        )
        # Only these two: Presidio's own email recogniser fetches a list of domains.
        recognisers = [SpacyRecognizer(self._language, ["PERSON", "LOCATION"]), street]
        registry = RecognizerRegistry(recognisers, supported_languages=[self._language])
        self._analyzer = AnalyzerEngine(registry, engine, supported_languages=[self._language])
        self._lock = threading.Lock()  # spaCy's vocabulary changes as it reads.

    def __call__(self, text: str) -> Iterator[Found]:
        # A mask must not be taken for a name, and spaCy rejects lone surrogates.
        text = _MASK.sub(lambda mask: "_" * len(mask[0]), text).encode(errors="replace").decode()
        with self._lock:
            results = self._analyzer.analyze(text, self._language)
        places = {one.start: one.end for one in results if one.entity_type == "LOCATION"}
        streets = {one.start: one.end for one in results if one.entity_type == "STREET"}
        for start, end in places.items():
            if number := _HOUSE_NUMBER.search(text, max(start - 8, 0), start):
                streets.setdefault(number.start(), end)
        addresses = [(start, _address_end(text, end, places)) for start, end in streets.items()]
        for start, end in addresses:  # The number and the next word stay the same when the rest is shortened.
            yield Found(start, end, "address", _words(text[start:end])[:2])
        for one in results:
            if one.entity_type == "PERSON" and not any(a < one.end and one.start < b for a, b in addresses):
                name = _POSSESSIVE.sub("", text[one.start : one.end])
                if any(map(str.isalpha, name)):
                    yield Found(one.start, one.start + len(name), "name", _words(name))


def _load(model: str, base: Path) -> Any:
    import spacy

    try:
        return spacy.load(
            base / model if (base / model).is_dir() else model, exclude=["parser", "lemmatizer"]
        )
    except OSError as error:
        problem = f"the spaCy pipeline {model!r} is not installed. Run: python -m spacy download {model}"
        raise OptionError(problem, "spacy_model") from error


def _address_end(text: str, end: int, places: dict[int, int]) -> int:
    """Where the flat, town and postcode that follow a street end."""
    while True:
        if more := _UNIT_OR_POSTCODE.match(text, end):
            end = more.end()
        elif text.startswith(", ", end) and end + 2 in places:
            end = places[end + 2]
        else:
            return end


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))
