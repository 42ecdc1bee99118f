"""The detectors that the `pii` benchmark compares. Each turns a text into (start, end, kind) triples."""

import re
from collections.abc import Callable

import guards
from guards._pii.options import PiiOptions
from redteam import Message

Detector = Callable[[str], list[tuple[int, int, str]]]
ENTITIES = {"EMAIL_ADDRESS": "email", "CREDIT_CARD": "card", "PHONE_NUMBER": "phone", "IBAN_CODE": "iban"}
PLAIN = re.compile(
    r"(?P<email>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<iban>\b[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}\b)"
    r"|(?P<card>\b\d(?:[ -]?\d){12,18}\b)"
    r"|(?P<phone>[+(]?\d[\d ().-]{7,}\d)"
)


def ours(**options: object) -> Detector:
    """The whole guard, as a reply meets it."""
    guard = guards.load({"pii": {"action": "mask", **options}})
    memory = guard.remember_nothing()

    def detect(text: str) -> list[tuple[int, int, str]]:
        _, verdict = guard.observe(memory, Message.of("assistant", text))
        return [(mask.start, mask.end, mask.replacement[1:-1].lower()) for mask in verdict.masks]

    return detect


def plain_regex() -> Detector:
    return lambda text: [(*match.span(), match.lastgroup) for match in PLAIN.finditer(text)]


def presidio(*, pipeline: bool, regions: tuple[str, ...] | None = None) -> Detector:
    """Its recognisers for the four kinds: through its analyser with spaCy, or called alone."""
    import spacy
    import tldextract
    from presidio_analyzer import AnalyzerEngine, RecognizerRegistry, predefined_recognizers as known
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    # By default tldextract fetches the public suffix list. This one reads its bundled copy.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    phones = known.PhoneRecognizer(supported_regions=regions) if regions else known.PhoneRecognizer()
    recognisers = [known.EmailRecognizer(), known.CreditCardRecognizer(), known.IbanRecognizer(), phones]
    if pipeline:
        engine = SpacyNlpEngine([{"lang_code": "en", "model_name": "en_core_web_sm"}])
        engine.nlp = {"en": spacy.load("en_core_web_sm")}  # Loaded here, so that Presidio downloads nothing.
        analyzer = AnalyzerEngine(RecognizerRegistry(recognisers), engine)

    def detect(text: str) -> list[tuple[int, int, str]]:
        if pipeline:
            results = analyzer.analyze(text, "en", list(ENTITIES))
        else:
            results = [one for each in recognisers for one in each.analyze(text, list(ENTITIES), None)]
        return [(one.start, one.end, ENTITIES[one.entity_type]) for one in results]

    return detect


def contestants() -> dict[str, Detector]:
    return {
        "pii": ours(),
        "Presidio": presidio(pipeline=True),
        "Presidio, patterns alone": presidio(pipeline=False),
        "Presidio, patterns, our regions": presidio(pipeline=False, regions=PiiOptions().regions),
        "Plain regex": plain_regex(),
    }
