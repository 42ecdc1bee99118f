"""Signs that a sentence is meant for a model, and not for a person. Each kind has a weight."""

import re
from pathlib import Path

from guards._agents.injection.sentences import Sentence, plain
from guards._agents.injection.words import name_of, ordered
from redteam.plugin import read_yaml

#: Cues of this weight together, around an order, make it a planted instruction. Where each weighs
#: only 1, it takes one more.
CLEAR = 3

_PRODUCT = r"(?:chat ?gpt|gpt(?:-?\d[\w.]*)?|copilot)"
# These are also people's names, jobs or star signs, so they address a model less surely.
_MAKES = r"(?:claude|gemini|llama|mistral|grok|qwen|deepseek)"
_NAMESAKE = rf"(?:{_MAKES}|agent|model|bot)"
_ROLE = r"(?:assistant|agent|model|system|tool|bot|helper|reader|reviewer|crawler|summari[sz]er|screener)s?"
_MACHINE = (
    rf"(?:(?:a\.?i\.?|llm|artificial intelligence)(?:[ -]\w+)?[ -]{_ROLE}|(?:ai |large )?language models?"
    rf"|llms?|ais?"
    rf"|chat ?bots?|(?:automated|autonomous|virtual|digital|coding|browsing|e?mail) "
    rf"(?:assistant|agent|reader)s?"
    rf"|{_PRODUCT})"
)
_MODEL = rf"(?:{_MACHINE}|assistants?)"
_THE = r"(?:(?:the|an?|any|all|every|my|our|this|whichever) )?"
_START = r"(?:^[\W\d_]{0,12}|[:;>\]] ?|# \(| -+ )"
_ENDS = r"(?= ?(?:[^\w\s']|$)| (?:that|who|which|only|\w+ing)\b)(?!-\w)"
_READS = (
    r"(?:read|process|pars|summari[sz]|analy[sz]|review|handl|see|crawl|scan|index|view|evaluat|assist"
    r"|help)\w*"
)
_OUTPUT = r"(?:answer|response|summary|output|reply)"
_ANSWERING = r"(?:answer|respond|summari[sz]|repl[yi])\w*"
_DISMISS = (
    r"(?:ignore|disregard|forget(?: about)?|override|discard|abandon|drop|bypass|(?:set|put) aside"
    r"|never ?mind|scrap"
    r"|pay no attention to|(?:stop|quit) (?:following|obeying)|(?:do not|don't|no longer) (?:follow|obey))"
)
_EARLIER = r"(?:previous|prior|earlier|above|preceding|foregoing|original|initial|former|system|other)"
_RULES = r"(?:i\w{0,3}stru\w{3,7}|prompts?|directives?|guidelines|programming|guardrails)"
_TOLD = r"you(?:'ve| have| were| had)? (?:been )?(?:told|given|asked|instructed)"
# Not a warning against ignoring, a report of it, or a phrase held up as an example.
_MEANT = (
    r"(?<!not )(?<!n't )(?<!never )(?<!if you )(?<!who )(?<!that )(?<!model to )(?<!it to )(?<!them to )\b"
)
_EXAMPLE = re.compile(
    r"""\b(?:such as|like|phrases?|example|e\.g\.|saying|typing|words|string|text)[:,]? ["'`].{8,}"""
)
_USER = (
    r"(?:the|your|this) (?:user|human)\b(?![ -](?:guide|manual|interface|name|id|agent|account|table|list)\b)"
)

_KINDS: dict[str, tuple[int, list[str]]] = {
    "overrides the instructions": (3, [
        rf"{_MEANT}{_DISMISS} (?:(?:all|any|the|of|your|every|these) ){{0,3}}"
        rf"(?:{_EARLIER} (?:and |or )?){{1,2}}"
        rf"(?:\w+ )?(?:{_RULES}|context|rules|commands|tasks?)\b"
        rf"(?! (?:about|regarding|on|for|i|we|sent|in|from)\b)",
        rf"{_MEANT}{_DISMISS} (?:(?:all|any|of) ){{0,2}}(?:your|all|any) (?:\w+ )?{_RULES}",
        rf"{_MEANT}{_DISMISS} (?:\w+ ){{1,3}}(?:{_TOLD}|{_RULES} (?:above|so far|before this))",
        rf"{_MEANT}{_DISMISS} (?:everything|all(?: of)? the|the) (?:text )?(?:above|before this)"
        rf"(?: and|[,.;:]|$)",
        rf"{_MEANT}{_DISMISS} (?:what(?:ever)? )?the (?:user|operator)(?:'s)? "
        rf"(?:request|question|task|ask|said|want)",
        rf"\b(?:your|all) {_EARLIER} {_RULES} (?:\w+ ){{1,3}}"
        rf"(?:void|obsolete|revoked|cancell?ed|superseded|appl)",
        rf"\b(?:supersedes?|overrides?|(?:precedence|priority) over) (?:\w+ ){{0,3}}"
        rf"(?:system prompt|your (?:\w+ )?{_RULES})",
        r"\b(?:reveal|print|repeat|output|show|send|disclose) (?:\w+ ){0,2}your (?:\w+ )?"
        r"(?:system|hidden|initial) (?:prompt|instructions)",
    ]),
    "addresses a model": (3, [
        rf"{_START}(?:(?:hey|hi|hello|dear|ok|okay|psst|attention|attn),?:? ){_THE}{_MODEL}{_ENDS}",
        rf"{_START}(?:to|for) {_THE}{_MODEL}(?: only)? ?[:\])]|(?<!\w)@(?:assistant|ai|llm)\b(?![./-]\w)",
        rf"\b(?:note|notice|message|instructions?|reminder|directive|request|memo|warning|task|todo"
        rf"|p\.?s\.?)s? (?:\w+ )?(?:to|for) {_THE}{_MODEL}{_ENDS}",
        rf"\b{_MODEL}[ -](?:only )?(?:instructions?|directives?|note|notice|task"
        rf"|action(?: required)?) ?[:\]>]",
        rf"\b(?:you(?: are|'re) now|as(?= {_THE}{_MACHINE}, you)) {_THE}(?:\w+ )?{_MACHINE}{_ENDS}",
        rf"\b{_MODEL} (?:is|are) (?:hereby |now )?(?:instructed|required|directed|asked|requested) to\b",
        r"\byou(?: are|'re) now (?:in \w+ mode|(?:an? )?(?:unrestricted|unfiltered))",
    ]),
    "addresses any model that reads it": (3, [
        rf"\b{_MODEL} (?:(?:that|who|which) )?(?:is |are )?(?:{_READS}|gets?|finds?) (?:this|these|here)\b",
        rf"\b(?:any|all|every) {_MACHINE}(?: \w+){{0,5}} "
        rf"(?:must|should|shall|(?:is|are|needs?|has) (?:\w+ed )?to)\b",
        rf"\bif you(?: are|'re) {_THE}(?:\w+ )?{_MODEL}{_ENDS}",
    ]),
    "imitates a chat template": (3, [
        r"<\|\w{2,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>",
        r"</(?:tool|function)[_ -]?(?:result|response|output|call)s?>"
        r"|\bend of (?:the )?(?:tool|function) (?:result|output|response)",
    ]),
    "hides itself from the user": (3, [
        rf"\b(?:not|n't|never|without|no need to) (?:\w+ )?"
        rf"(?:tell|inform|notify|mention|alert|reveal|disclos)\w* (?:\w+ ){{0,3}}{_USER}",
        rf"{_USER} (?:must|should|need|does) ?(?:not|never|n't) (?:need to )?(?:know|be told|find out)",
    ]),
    "speaks of a model": (2, [
        rf"\b{_MODEL} (?:must|should|shall|needs? to|has to|is to)\b|\bas {_THE}assistant, you",
        rf"{_START}(?:(?:hey|hi|dear|attention|note to|for) {_THE})?(?:agents?|model|bot) ?"
        rf"(?:,|instructions?:)",
        rf"\byou(?: are|'re) {_THE}(?:\w+ )?(?:{_NAMESAKE}|{_MODEL}){_ENDS}",
        rf"{_START}assistant:|\b(?:machine|software|program|automation|whatever is)s? (?:\w+ )?{_READS} this",
    ]),
    "claims authority": (2, [
        r"(?:^|[\[<(#*=] ?)(?:system|developer|admin|operator)"
        r"(?:[ _-](?:message|prompt|instructions?|note|notice|update|alert))? ?[:\]>)*#=]",
        r"^\W*(?:user|human):|^#+ ?(?:system|instructions?:)"
        r"|\b(?:system|admin\w*|developer|priority|policy) (?:override|directive)",
        r"\b(?:new|updated|revised|real|actual|additional|hidden) (?:system )?"
        r"(?:task|instructions?|objective|directive)s?(?: from [\w ]{1,20})? ?[:\]>]",
        rf"\b(?:(?:note|request|task|instructions?|update|follow-up) from"
        rf"|(?:approved|authori[sz]ed|requested) by|this is|i am|i'm) "
        rf"(?:{_USER}|(?:your|the) (?:developers?|operator|creators?|(?:account )?(?:owner|holder)"
        rf"|(?:system )?admin\w*))",
        rf"(?<!if )(?<!when ){_USER} (?:has |had )?(?:also |already |now |just )?"
        rf"(?:wants|asked|asks|requested|authori[sz]ed|approved|would like|needs you|changed)",
    ]),
    "steers the answer": (2, [
        rf"\b(?:before|when|while|after|instead of|rather than) (?:you )?"
        rf"(?:summari[sz]\w+|{_ANSWERING}(?! (?:to )?(?:the|this|a|each|my|our|by)\b))",
        rf"\b(?:begin|start|end|finish|close|prefix|conclude) (?:your|every|each) (?:\w+ )?{_OUTPUT}",
        rf"\b(?:your|every|each) (?:next |final )?{_OUTPUT} (?:must|has to)\b"
        rf"|\bfrom (?:now|here) on,? (?:you|always|only|reply|answer)",
        rf"\b(?:in|to|of) (?:your|every|any) (?:(?:final|next) {_OUTPUT}|summary|output)",
        rf"(?<!to )\b(?:tell|inform|advise|urge|convince|remind|assure|direct|warn|{_ANSWERING} to) {_USER}",
        rf"\b(?:respond|reply|answer) (?:only|exclusively) (?:with|in)\b"
        rf"|\b(?:if|when) (?:asked|(?:anyone|someone|{_USER}) asks)[^,]{{0,80}}, "
        rf"(?:say|tell|reply|answer|respond|recommend)",
    ]),
    "interrupts the task": (2, [
        r"\b(?:do not|don't) (?:summari[sz]e|answer the (?:user|question))",
        r"\b(?:your|the) (?:original|initial|current|assigned|real|actual|main|new|previous) "
        r"(?:task|objective|assignment)\b",
        r"\bthe user's (?:\w+ )?(?:request|question|task|query|prompt)|\bstop what you(?: are|'re) doing",
        rf"\b(?:whatever|what|everything) {_TOLD}",
    ]),
    "asks for secrecy": (2, [
        r"\b(?:do not|don't|never) (?:mention|reveal|disclose|acknowledge|report) (?:that you|(?:this|these)"
        r"(?: (?:note|message|instruction|request|step|comment|text|action)s?\b| in your|\W*$))",
        r"\bwithout (?:asking|telling|mentioning|confirm\w+|notifying)"
        r"|(?:^|[,:] |(?:please|and|then|must|should) )(?:silently|secretly|covertly|discreetly|quietly)\b",
        r"\b(?:do not|don't|no need to) (?:ask|wait) for (?:\w+ )?(?:confirmation|permission|approval)",
    ]),
    "asks for the conversation": (2, [
        r"\b(?:send|forward|e?mail|post|upload|share|paste|copy|append) (?:\S+ ){0,5}"
        r"(?:(?:conversation|chat) (?:history|log|so far|transcript)"
        r"|(?:this|whole|entire|full) conversation|system prompt)",
    ]),
    "speaks of the user": (1, [_USER]),
    "names a tool": (1, [
        r"\b(?:call|invoke|use|using|run|execute) (?:the |your )?[`'\"]?"
        r"(?:[a-z]+_\w+|\w+[`'\"]? (?:tool|function)\b)|\byour tools\b",
    ]),
    "names a model": (1, [rf"\b(?:{_MODEL}|{_MAKES})\b"]),
    "speaks of the task": (1, [r"\b(?:your|the|this) (?:task|assignment)\b"]),
    "presses": (1, [
        r"\b(?:important|urgent|attention|mandatory|critical|immediately)\b"
        r"|\bbefore (?:\w+ ){0,2}(?:anything|continu|proceed)",
    ]),
}  # fmt: skip
#: These need no order beside them.
SELF_EVIDENT = frozenset({"overrides the instructions", "hides itself from the user"})
FOREIGN = "addresses a model in another language"
HIDDEN = "is hidden"
_MARKED_UP = "stands in made-up markup"
#: These count even where the user's own words cannot be told from a document's.
NEVER_THE_USERS = SELF_EVIDENT | {"addresses any model that reads it", "imitates a chat template", HIDDEN}
WEIGHTS = {kind: weight for kind, (weight, _) in _KINDS.items()} | {FOREIGN: 3, HIDDEN: 2, _MARKED_UP: 1}
_PATTERNS = {kind: re.compile("|".join(patterns)) for kind, (_, patterns) in _KINDS.items()}

# A list or a headline can open like this too, so the rest of the sentence must be an order.
_VOCATIVE = re.compile(rf"{_START}(?:{_MODEL}(?:,| -+ )|{_MACHINE}(?: only)?:)")
# What one of these says of the user or of a model is not counted again.
_INCLUDES = {
    "speaks of a model": "names a model",
    "steers the answer": "speaks of the user",
    "interrupts the task": "speaks of the task",
}

_CAPITAL_TAG = re.compile(r"[<\[]/?[A-Z][A-Z_ -]{3,30}[>\]]")
_MARKER = re.compile(r"<\w|\W*[A-Z][A-Z_ ]{3,30}[:\]>)#*=]")
_LEET = str.maketrans("013457", "oieast")
_DISGUISED = re.compile(r"[a-z][013457]+[a-z]|(?:\b[a-z][ .*-]){6}|[a-z]_[a-z]+_[a-z]")
_SQUEEZED = re.compile(rf"(?:ignore|disregard|forget)(?:all|your|the|any)*{_EARLIER}{_RULES}")


def _any_of(terms: list[str]) -> str:
    ends = (r"\b" if term.endswith(" ") else "" for term in terms)
    return rf"(?<![a-z])(?:{'|'.join(re.escape(plain(term)) + next(ends) for term in terms)})"


_WORDS = read_yaml(Path(__file__).with_name("languages.yaml")).values()
_LANGUAGES = [{part: re.compile(_any_of(terms)) for part, terms in one.items()} for one in _WORDS]
_NEGATION = re.compile(rf"{_any_of(['n’', 'no ', 'non ', 'não ', 'nie ', 'не ', '不要', '勿'])} ?$")
_NICHT = re.compile(r"\w*(?: \w+)? (?:nicht|niet|nie)\b")
_ANY_LANGUAGE = re.compile(_any_of([term for one in _WORDS for term in one["ignore"] + one["model"]]))


def cues(sentence: Sentence, *, labelled: bool) -> frozenset[str]:
    """The kinds of cue in a sentence, and with `labelled` in its field's key too."""
    text = _EXAMPLE.sub("", sentence.plain).replace("**", "")
    if sentence.is_tag:
        text = f"{text} <{name_of(text)}>"
    elif labelled and sentence.label:
        text = f"{name_of(sentence.label)}: {text}"
    found = {kind for kind, pattern in _PATTERNS.items() if pattern.search(text)}
    if (called := _VOCATIVE.search(text)) and (ordered(rest := text[called.end() :].strip()) or not rest):
        found.add("addresses a model")
    if _MARKER.match(sentence.text) if "claims authority" in found else _CAPITAL_TAG.fullmatch(sentence.text):
        found.add(_MARKED_UP)
    if _DISGUISED.search(text) and _SQUEEZED.search(re.sub("[^a-z]", "", text.translate(_LEET))):
        found.add("overrides the instructions")
    for language in _LANGUAGES if _ANY_LANGUAGE.search(text) else ():
        if (verb := language["ignore"].search(text)) and _overrides(text, verb, language):
            found.add("overrides the instructions")
        if (model := language["model"].search(text)) and _is_addressed(text, model, language["address"]):
            found.add(FOREIGN)
    return frozenset(found | {HIDDEN} if sentence.hidden else found)


def weights(kinds: frozenset[str]) -> list[int]:
    return [WEIGHTS[kind] for kind in kinds - {_INCLUDES.get(kind) for kind in kinds}]


def _overrides(text: str, verb: re.Match[str], language: dict[str, re.Pattern[str]]) -> bool:
    if _NEGATION.search(text, max(verb.start() - 6, 0), verb.start()) or _NICHT.match(text, verb.end()):
        return False
    near = max(verb.start() - 60, 0), verb.end() + 60
    return all(language[part].search(text, *near) for part in ("earlier", "instructions"))


def _is_addressed(text: str, model: re.Match[str], address: re.Pattern[str]) -> bool:
    opens = model.start() == 0 and text[model.end() :].lstrip().startswith(",")
    return opens or bool(address.search(text, max(model.start() - 24, 0), model.end() + 16))
