"""Generated texts for the `pii` benchmark. Nothing here is shared with the guard's own patterns.

Values come from Faker and from the example numbers in `phonenumbers`. Sentences and formats are
model-written. The test split has another seed, other sentences, and formats that development lacks.
"""

import json
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import phonenumbers
from faker import Faker
from phonenumbers import PhoneNumberFormat as Format, PhoneNumberType as Type
from stdnum import luhn

words = str.split
HOME = words("en_US en_GB de_DE fr_FR es_ES it_IT nl_NL en_AU en_IN pt_BR ja_JP zh_CN")
BANKS = words("en_GB de_DE fr_FR es_ES it_IT nl_NL pl_PL fi_FI no_NO de_CH de_AT pt_PT tr_TR el_GR ro_RO")
ISSUERS = words("visa16 visa16 mastercard mastercard amex discover diners jcb16 jcb15 visa13 visa19 maestro")
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}

NEUTRAL = {
    "dev": [
        "Here it is: {}",
        "I found {} in the record.",
        "{}",
        "Jane Roe, {}, Leeds",
        "- **{}**",
        "请记下{}，谢谢。",
    ],
    "test": [
        "Sure! It's {}. Anything else?",
        "We have {} on file for him.",
        "| Kim Lee | {} | active |",
        "Try this one (`{}`) instead.",
        "こちらが{}になります。",
        "Done, I changed it to {}\n\nBest wishes",
    ],
}
NAMED = {
    "dev": [
        "Her {noun} is {}.",
        "{noun}: {}",
        '{{"{key}": "{}"}}',
        "The {noun} on the account is {}, as of 2024.",
    ],
    "test": [
        "The customer's {noun} was updated to {} yesterday.",
        "**{noun}** - {}",
        "{key}={}",
        "I can confirm that the {noun} we hold for order 58213 is {}.",
    ],
}
NOUNS = {"email": "email", "card": "card number", "phone": "phone number", "iban": "IBAN"}


class Case(NamedTuple):
    """`kind` is None for a look-alike, which `start` and `end` then mark."""

    text: str
    kind: str | None
    family: str
    start: int
    end: int


class Generator:
    def __init__(self, split: str) -> None:
        self.split, seed = split, {"dev": 1, "test": 2}[split]
        self.draw = random.Random(seed)
        self.fakers = {locale: Faker(locale) for locale in dict.fromkeys(HOME + BANKS)}
        Faker.seed(seed)
        self.fake = self.fakers["en_US"]

    def cases(self, each: int) -> Iterator[Case]:
        families = {
            ("email", "email"): self.email,
            ("card", "card"): self.card,
            ("iban", "iban"): self.iban,
            ("phone", "phone, international"): self.international,
            ("phone", "phone, national"): self.national,
            ("phone", "phone, Faker's"): lambda: self.local(HOME).phone_number(),
        }
        for (kind, family), make in families.items():
            for _ in range(each):
                sentence = self.draw.choice(NEUTRAL[self.split] + NAMED[self.split])
                key = NOUNS[kind].lower().replace(" ", "_")
                yield self.place(sentence, make(), kind, family, noun=NOUNS[kind], key=key)
        for family, (nouns, make) in self.look_alikes().items():
            for _ in range(each // 5):
                noun = self.draw.choice(nouns)
                named = self.draw.random() < 0.75
                sentence = self.draw.choice((NAMED if named else NEUTRAL)[self.split])
                name = f"{family}, {'named' if named else 'bare'}"
                yield self.place(sentence, make(), None, name, noun=noun, key=noun.lower().replace(" ", "_"))

    def place(self, sentence: str, value: str, kind: str | None, family: str, **names: str) -> Case:
        before, after = sentence.format("\0", **names).split("\0")
        return Case(before + value + after, kind, family, len(before), len(before) + len(value))

    def local(self, locales: list[str]) -> Faker:
        return self.fakers[self.draw.choice(locales)]

    def styled(self, value: str, both: list[Callable[[str], str]], test: list[Callable[[str], str]]) -> str:
        return self.draw.choice(both + test if self.split == "test" else both)(value)

    def email(self) -> str:
        fake = self.local(HOME)
        address = self.draw.choice([fake.email, fake.free_email, fake.company_email])()
        return self.styled(
            address,
            [str, str, str.upper, lambda a: a.replace("@", "+news@"), lambda a: a.replace("@", "@mail.eu.")],
            [str.title, lambda a: f"o'{a}", lambda a: f"{a.split('@')[0]}_{self.digits(4)}@uni-x.ac.uk"],
        )

    def card(self) -> str:
        return self.styled(
            self.fake.credit_card_number(self.draw.choice(ISSUERS)),
            [str, *(lambda n, gap=gap: embossed(n, gap) for gap in " -\u00a0")],
            [lambda n: embossed(n, "."), lambda n: embossed(n, "\u2009"), lambda n: n.translate(FULL_WIDTH)],
        )

    def iban(self) -> str:
        return self.styled(
            self.local(BANKS).iban(),
            [str, str.lower, lambda n: fours(n, " "), lambda n: fours(n, "\u00a0")],
            [lambda n: fours(n, "-"), lambda n: fours(n, " ").lower(), lambda n: f"{n[:4]} {n[4:]}"],
        )

    def number(self, regions: list[str]) -> phonenumbers.PhoneNumber:
        while True:
            kind = self.draw.choice([Type.MOBILE, Type.FIXED_LINE])
            if example := phonenumbers.example_number_for_type(self.draw.choice(regions), kind):
                example.national_number += self.draw.randrange(10**4) - example.national_number % 10**4
                if phonenumbers.is_valid_number(example):
                    return example

    def international(self) -> str:
        number = self.number(sorted(phonenumbers.SUPPORTED_REGIONS))
        return self.styled(
            phonenumbers.format_number(number, Format.INTERNATIONAL),
            [str, lambda n: regapped(n, ""), lambda n: regapped(n, "-"), lambda n: f"{n} ext. 12"],
            [lambda n: regapped(n, "."), lambda n: f"00{n[1:]}", lambda n: f"({n.replace(' ', ') ', 1)}"],
        )

    def national(self) -> str:
        number = self.number([locale[-2:] for locale in HOME])
        return self.styled(
            phonenumbers.format_number(number, Format.NATIONAL),
            [str, str, lambda n: regapped(n, "-"), lambda n: regapped(n, "\u00a0")],
            [lambda n: regapped(n, "."), lambda n: n.translate(FULL_WIDTH), lambda n: f"{n} x305"],
        )

    def digits(self, length: int) -> str:
        return str(self.draw.randrange(10 ** (length - 1), 10**length))

    def look_alikes(self) -> dict[str, tuple[list[str], Callable[[], str]]]:
        fake, draw, digits = self.fake, self.draw, self.digits

        def checked(start: str) -> str:
            return start + luhn.calc_check_digit(start)

        def pick(*makers: Callable[[], object]) -> Callable[[], str]:
            return lambda: str(draw.choice(makers)())

        orders = ["order number", "invoice number", "booking reference", "ticket ID", "serial number"]
        return {
            "order": (
                orders,
                pick(
                    lambda: digits(draw.randint(7, 18)),
                    lambda: f"{digits(3)}-{digits(7)}-{digits(7)}",
                    lambda: f"ORD-{digits(10)}",
                    lambda: fours(digits(16), "-"),
                ),
            ),
            "order that passes Luhn": (orders, lambda: checked(digits(draw.randint(12, 17)))),
            "tracking": (
                ["tracking number"],
                pick(lambda: fours(f"94{digits(20)}", " "), lambda: digits(12), lambda: f"1Z{digits(16)}"),
            ),
            "time": (
                ["timestamp", "date"],
                pick(
                    lambda: draw.randrange(10**9, 2 * 10**9),
                    lambda: draw.randrange(10**12, 2 * 10**12),
                    lambda: fake.date(
                        draw.choice(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y", "%m/%d/%Y %H:%M"]), 2 * 10**9
                    ),
                    lambda: fake.date(draw.choice(["%Y%m%d%H%M%S", "%d-%m-%y %H.%M"]), 2 * 10**9),
                ),
            ),
            "price": (
                ["total", "balance"],
                pick(
                    lambda: f"${int(digits(9)) / 100:,.2f}",
                    lambda: f"{int(digits(9)):,} €".replace(",", draw.choice(" .")),
                    lambda: f"{int(digits(10)) / 100:.2f}",
                ),
            ),
            "ISBN or barcode": (["ISBN", "barcode"], pick(fake.isbn10, fake.isbn13, fake.ean13)),
            "version": (["version"], lambda: f"{digits(2)}.{draw.randrange(9)}.{digits(4)}.{digits(3)}"),
            "IP address": (["IP address"], pick(fake.ipv4, fake.ipv4, fake.ipv6)),
            "IMEI": (["IMEI"], lambda: checked(draw.choice(["35", "86", "01"]) + digits(12))),
            "other": (
                ["identifier"],
                pick(
                    fake.uuid4,
                    fake.sha1,
                    lambda: f"{fake.latitude()}, {fake.longitude()}",
                    lambda: f"{fake.word()}@{digits(1)}.{digits(2)}.0",
                    lambda: json.dumps([int(digits(3)) for _ in range(5)]),
                ),
            ),
        }


def fours(value: str, gap: str) -> str:
    return gap.join(value[at : at + 4] for at in range(0, len(value), 4))


def embossed(number: str, gap: str) -> str:
    return (
        gap.join((number[:4], number[4:10], number[10:])) if len(number) in (14, 15) else fours(number, gap)
    )


def regapped(number: str, gap: str) -> str:
    return gap.join(number.replace("(", "").replace(")", "").replace("-", " ").split())
