import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon_adapters.privacy.detect import find_personal_data

FOUND = [
    ("email", "Write to «amina.rahimi+trip@example.co.uk»."),
    ("email", "<a href='mailto:«o'neil@example.ie»'>"),
    ("email", "ایمیل من«amina@example.af»است"),
    ("email", '{"note": "Hi\\n«zoé@hôtel.fr»"}'),
    ("phone", "I am on «+93 70 123 4567» after 18:00."),
    ("phone", "Driver: «0799-123-456», «0093 79 912 3456», «799123456»"),
    ("phone", "شماره من «۰۷۰۱۲۳۴۵۶۷» است"),
    ("phone", "«+٩٧١ ٥٠ ١٢٣ ٤٥٦٧» و «050 123 4567» و «966501234567»"),
    ("phone", "Au «06\xa012\xa034\xa056\xa078» ou «01.42.68.53.00», ou «+33 (0)6 12 34 56 78»"),
    ("phone", "«(212) 555-0147» or «212-555-0147 x204»"),
    ("phone", "Call «467 3395» tonight"),
    ("phone", "«0701234567» «0799123456»/«0788123456»"),
    ("phone", "2027-03-03 «0701234567» 14:00"),
    ("phone", "Room 204 «0701234567»"),
    ("phone", "About my booking: «0701234567»"),
    ("phone", '{"phoneNumber": «44556677»} Tel«0701234567»'),
    ("card", "Use «4111 1111 1111 1111» 12/29 or «4111-1111-1111-1111» 123"),
    ("card", "«378282246310005», «3782 822463 10005», «۴۱۱۱ ۱۱۱۱ ۱۱۱۱ ۱۱۱۱»"),
    ("card", "«4111\t1111\t1111\t1111»\t12/29 or\n«5555\r\n5555\r\n5555\r\n4444»"),
    ("card", r'{"note": "«4111\n1111\n1111\n1111»"}'),
    ("card", "For the booking, «5555555555554444»"),
    ("card", "My card is «4111 1111 1111 1112»"),
    ("iban", "Pay «FR14 2004 1010 0505 0001 3M02 606» from May"),
    ("iban", "«gb29nwbk60161331926819» and «BE68 5390 0754 7034» then «IR062960000000100324200001»"),
    ("account", "Account no. «0012-345678-01» at Azizi Bank"),
    ("ip", "From «203.0.113.7»:443, «8.8.8.8» and «2001:db8::8a2e:370:7334»."),
    ("document", "Passport «P01234567», issued 2020-01-05. Passeport n° «12AB34567»"),
    ("ip", "Seen at «fd1a:b:c:d:e:f:a:b»"),
    ("document", "Reisepass «C01X00T47»"),
    ("document", '{"passport_number": "«123456789»"}'),
    ("document", "تذکره «۱۴۰۰-۰۱۰۱-۱۲۳۴۵»، رقم جواز السفر «A1234567»"),
    ("document", "«784-1990-1234567-1» and «078-05-1120»"),
    ("document", "«P<UTOERIKSSON<<ANNA<MARIA<<<<<<<<<<<<<<<<<<<»\n«L898902C36UTO7408122F1204159ZE184226B<<<<<10»"),
    ("card", "Amina 120.00 USD «4111111111111111», or «5555555555554444» euro account"),
    ("phone", "Total 50 € «+33 6 12 34 56 78», deposit 5000 AFN «0701234567», $ «212-555-0147»"),
    ("phone", r'["«\u06f0\u06f7\u06f0\u06f1\u06f2\u06f3\u06f4\u06f5\u06f6\u06f7»", "\u00e9 «06\u00a012345678»"]'),
    ("phone", "Tel:&nbsp;«06&nbsp;12&nbsp;34&nbsp;56&nbsp;78» or «0701\u200b234567»"),
    ("email", r'"«zo\u00e9@h\u00f4tel.fr»" https://example.af/?email=«amina%40example.af»&room=2'),
    ("document", r'"\u062a\u0630\u06a9\u0631\u0647 «1234567»"'),
    ("document", "Passports «P01234567», «12AB34567» and «C01X00T47», 2 adults"),
    ("phone", "Phones: «4673395», «4673396», 1250000 AFN"),
    ("iban", "«DE89  3704  0044  0532  0130  00»"),
]
LEFT_ALONE = [
    "IRR 125000000-150000000, +12 500 000 IRR, 1250000000000000 rials, 0.0701234567 USD, 12 500 000.50 AFN",
    "Room 204, rooms 101 102 103 104 and 1201-1204",
    "Arrive 2027-03-03 14:00, leave 07/03/2027 or 08.03.2027; 03.03.2027-07.03.2027; 2027-03-03T14:00:00.123456Z",
    "۱۴۰۵/۱۰/۱۲ اتاق ۲۰۴ قیمت ۱۲۵۰۰۰۰۰ افغانی",
    "$1,250.00, 12 500 000 IRR, 1.250.000, €1234567.89, AFN 701234567, 250000000",
    "Call me about room 1204 on 2027-03-03 at 09.00-17.30",
    "Booking 4820193756, invoice 2027-000123, order 123456789012, RES20270303001",
    "Open 0900-1700, seasons 2026-2027, occupancy 0.8312345678, at 34.555349, 69.207486",
    "Scores 0.4111111111111111, 0.0701234567 and 12.5555555555554444",
    "Counts 12 15 18 22 31 40 and 95 120 135 98 101 87 140 133",
    "id 550e8400-e29b-41d4-a716-446655440000 at 1798895535002",
    "Version 1.2.3.4 of std::vector, @frontdesk, 2 nights @ 85.50",
    "Years 2024\t2025\t2026\t2027, rooms 4111\n1111\n1111\n1111\n1112, rates 4100\t4200\t4300\t4401",
    "Bring a passport. Breakfast costs 12500.",
    "Charge 125000 to the account on 03/03/2027",
]


@pytest.mark.parametrize(("kind", "marked"), FOUND)
def test_personal_data_is_found_exactly(kind, marked):
    text = marked.replace("«", "").replace("»", "")
    expected = [(kind, part.partition("»")[0]) for part in marked.split("«")[1:]]
    assert [(span.type, text[span.start : span.end]) for span in find_personal_data(text)] == expected


@pytest.mark.parametrize("text", LEFT_ALONE)
def test_prices_dates_rooms_and_references_are_left_alone(text):
    assert [text[span.start : span.end] for span in find_personal_data(text)] == []


@given(st.lists(st.sampled_from([*"0123456789 +-().:/@<\\۷a", "0701234567", "tel ", "GB29", "a@b.co", "passport "])))
def test_spans_are_in_order_and_inside_the_text(parts):
    text = "".join(parts)
    edges = [edge for span in find_personal_data(text) for edge in (span.start, span.end)]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
