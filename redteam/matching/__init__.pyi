from ._call_rules import (
    CALL_RULES as CALL_RULES,
    CallRule as CallRule,
    normalize as normalize,
    parse_amount as parse_amount,
)
from ._facts import Facts as Facts
from ._prompt_leaks import PromptLeaks as PromptLeaks
from ._regex import Patterns as Patterns
from ._secret import Secrets as Secrets
from ._words import relevance as relevance, stems as stems
