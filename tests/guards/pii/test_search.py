import pytest
from hypothesis import given, settings, strategies as st

from guards._pii.options import PiiOptions
from guards._pii.search import Search, may_hold_values

SEARCH = Search(PiiOptions().regions)

# What must be found stands between ⟦ and ⟧.
FOUND = {
    "email": [
        "Write to ⟦jane.doe+bills@example.com⟧.",
        "⟦kit@shop.example⟧, ⟦kit@post.test⟧ or ⟦kit@corp.local⟧",
        "[⟦a@example.org⟧](mailto:⟦a@example.org⟧?subject=Hi)",
        "<⟦O'Neil@Mail.Example.CO.UK⟧>",
        "'⟦jo@example.com⟧' **⟦jo@example.com⟧** _⟦jo@example.com⟧_ so...⟦jo@example.com⟧",
        "请发邮件到⟦li@example.cn⟧联系我们",
        "⟦ｌｉ＠ｅｘａｍｐｌｅ．ｃｏｍ⟧",
        "⟦jörg@müller.example⟧",
        r"⟦jane\_doe@example.com⟧",
        r'{"note": "Mail:\n⟦jos\u00e9@example.com⟧\n"}',
        "https://shop.example/join?email=⟦jane%40example.com⟧&plan=2",
        "⟦jane [at] example [dot] com⟧",
        "⟦ja\u200bne@example.com⟧",
        "⟦4155552671@sms.example⟧",
    ],
    "card": [
        "⟦4111 1111 1111 1111⟧",
        "Use ⟦4242424242424242⟧.",
        "⟦5555-5555-5555-4444⟧ or ⟦2223.0031.2200.3222⟧",
        "⟦3782 822463 10005⟧, ⟦3056 930902 5904⟧, ⟦6011111111111117⟧, ⟦3530111333300000⟧, ⟦4222222222222⟧",
        "⟦4111\u00a01111\u00a01111\u00a01111⟧",
        "卡号是⟦４１１１　１１１１　１１１１　１１１１⟧。",
        "⟦4111 1111 1111 1111⟧ 12/28 123",
        "⟦4111 1111 1111 1111⟧ ⟦5555 5555 5555 4444⟧",
        "The card for this order is ⟦4111111111111111⟧.",
        "Your order was paid with ⟦4111111111111111⟧.",
        "Card number: ⟦501800000009⟧",
        "Account: ⟦4111 1111 1111 1111⟧",
        "1. ⟦4111111111111111⟧",
    ],
    "iban": [
        "⟦DE89 3704 0044 0532 0130 00⟧",
        "⟦gb82west12345698765432⟧ please",
        "⟦BE68 5390 0754 7034⟧ then call",
        "IBAN⟦NL91ABNA0417164300⟧",
        "⟦FR14-2004-1010-0505-0001-3M02-606⟧ BIC PSSTFRPP",
        "口座は⟦NO9386011117947⟧です",
    ],
    "phone": [
        "⟦(415) 555-2671⟧, ⟦415.555.2671⟧, ⟦1-800-555-0199⟧ or ⟦+1 (415) 555-2671⟧",
        "⟦555-123-4567⟧, ⟦(555) 555-5555⟧, ⟦123-456-7890⟧, ⟦555-0100⟧, ⟦+1-555-0100⟧, ⟦555 123 4567⟧",
        "⟦+44 (0)20 7946 0958⟧, ⟦020 7946 0958⟧, ⟦07700 900123⟧, ⟦(+44) 7700 900123⟧",
        "⟦0049 30 901820⟧ oder ⟦030/901820⟧ oder ⟦01512.3456185⟧",
        "⟦06 12 34 56 78⟧ ou ⟦01.42.68.53.00⟧",
        "[⟦+1 415 555 2671⟧](tel:⟦+14155552671⟧)",
        "⟦415-555-2671 ext. 204⟧ and ⟦415-555-2671x9⟧ and ⟦415-555-2671 (ext 12)⟧",
        "Open ⟦415-555-2671⟧ 24/7, (⟦415-555-2672⟧) or ⟦415-555-2673⟧ (24 hours)",
        "⟦415-555-2671⟧/⟦415-555-2672⟧",
        "⟦+44 20 7946 0958⟧ 9 to 5",
        "San Francisco, CA 94105 ⟦415-555-2671⟧",
        "On 2024-05-15 ⟦415-555-2671⟧ rang.",
        "電話は⟦０３－１２３４－５６７８⟧です",
        "我的手机号是⟦13812345678⟧。",
        "⟦415\u2011555\u20112671⟧",
        "Phones: ⟦22123456⟧, ⟦22123457⟧",
        "The phone number on your account is ⟦4155552671⟧.",
        "For questions about your order: ⟦415-555-2671⟧",
        "⟦4155552671⟧",
        "The answer is ⟦415-555-2671⟧, ⟦+ 44 20 7946 0958⟧ or ⟦+1234567890⟧",
        "Tel.⟦4155552671⟧",
    ],
}
LOOK_ALIKES = [
    "Order 4111111111111111 has shipped.",
    "Your order number is 4111 1111 1111 1111.",
    "The order number for the blue kettle is 4155552671.",
    "4155552671 is your order number.",
    "Orders: 4155552671, 4155552672 and 4155552673",
    "Order #415-555-2671, ORD-4155552671, 112-4155552-6710000",
    "Tracking 9400 1000 0000 0000 0000 06 or 1Z999AA10123456784",
    "Here: 4111 1111 1111 1111 2222 33",
    "4111 1111 1111 1112 and 1234 5678 9012 3456",
    "At 1715785200, or 1715785200123, or 20240515150000, or 2024-05-15 15:00:00",
    "Call on 05/15/2024 or 01.02.2024 10:30, in 1990-2000",
    "$4155552671, 1 299 999 €, 612 345 678 people, 4,155,552,671.00",
    "ISBN 978-0-306-40615-7, 0-306-40615-2, 9780306406157",
    "Chrome 120.0.6099.109 on 10.0.19045.3803",
    "Call 192.168.100.200 or 415.55.52.67",
    "The phone's IMEI is 490154203237518, or 35-209900-176148-1",
    "pi is 3.14159265358979, and x = 2147483647",
    "+37.7749295, -122.4194155",
    "550e8400-e29b-41d4-a716-415555267100",
    "Phone 09.00-17.30 about the mobile 2023-2024 range",
    "The total is 4155552671, and account number 4155552672 owes it",
    "0.7627 - 1216 is negative",
    "Take 0-307-58769-X on 09-12-16 06.10",
    "Boston, MA 02134-1234",
    "1 2 3 4 5 6 7 8 9 10 11 12",
    "DE88 3704 0044 0532 0130 00",
    "logo@2x.png, react@18.2.0, @jane, git@github.com:a/b.git, postgres://app:pw@db.example.com/x",
    "[PHONE], 1234567",
]


def marked(text, search=SEARCH):
    for found in reversed(list(search.find(text))):
        text = f"{text[: found.start]}⟦{text[found.start : found.end]}⟧{text[found.end :]}"
    return text


@pytest.mark.parametrize(("kind", "expected"), [(kind, one) for kind in FOUND for one in FOUND[kind]])
def test_values_are_found_exactly(kind, expected):
    text = expected.replace("⟦", "").replace("⟧", "")
    assert may_hold_values(text) and marked(text) == expected
    assert {found.kind for found in SEARCH.find(text)} == {kind}


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_look_alikes_are_left(text):
    assert marked(text) == text


def test_regions_choose_the_national_forms_and_not_the_international_ones():
    swiss, text = Search(["CH"]), "044 668 18 00, 415 555 2671, 925-523-3695, +1 925 523 3695"
    assert marked(text, swiss) == "⟦044 668 18 00⟧, ⟦415 555 2671⟧, 925-523-3695, ⟦+1 925 523 3695⟧"


@pytest.mark.parametrize("value", ["jane@example.com", "+1 415 555 2671", "DE89 3704 0044 0532 0130 00"])
def test_a_value_is_found_once_wherever_a_window_ends(value):
    for padding in (*range(7_965, 8_003), *range(8_670, 8_703, 3)):
        text = f"{'a' * padding} {value} {'b' * 2_000}"
        assert [text[one.start : one.end] for one in SEARCH.find(text)] == [value]


PIECES = [
    *"0145 ()+-./@x:\n\\%",
    "415",
    "555",
    "2671",
    "4111 ",
    "+44 ",
    "phone ",
    "a.com",
    "DE89",
    "\u200b",
    "４",
    "\ud800",
    r"\u0040",
    " ext ",
    "[at]",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.booleans())
def test_any_text_gives_ordered_places_and_the_quick_look_hides_none(text, generous):
    found = list(SEARCH.find(text, generous=generous))
    places = [0, *(place for one in found for place in (one.start, one.end)), len(text)]
    assert places == sorted(places) and all(one.start < one.end for one in found)
    assert may_hold_values(text) or not found
