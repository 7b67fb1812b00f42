from datetime import UTC, datetime

import pytest

from melmastoon_adapters.language.descriptions import DescriptionRules
from melmastoon_adapters.language.translations import TranslationRules
from melmastoon_core.catalog.rules import Job

ROOM = {
    "roomType": "Deluxe twin",
    "hotelName": "Garden Spa Inn",
    "amenities": ["Wi-Fi", "balcon", "air_conditioning"],
    "view": "mountain",
    "sizeSquareMetres": 28,
    "notes": "No lift. Breakfast is not included.",
}


def faults(rules, inputs, output):
    job = Job(tenant_id="acme", inputs=inputs, now=datetime(2027, 1, 1, tzinfo=UTC))
    return " ".join(problem.message for problem in rules.check_output(job, output))


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("en", "An air-conditioned 28 m² room at Garden Spa Inn: spacious, with 2 beds, WiFi and mountain views."),
        ("en", "It has a balcony, but no lift or pool. Breakfast is not included. Ask the front desk."),
        ("fr", "Chambre climatisée de 28 m² avec balcon et vue sur la montagne, sans ascenseur."),
        ("ar", "غرفة مكيفة بمساحة ٢٨ مترًا مع شرفة وواي فاي."),
        ("fa", "اتاق ۲۸ متری با بالکن و انترنت. لفت ندارد."),
        ("ps", "کوټه بالکن او انټرنېټ لري."),
    ],
)
def test_a_true_description_passes(locale, text):
    assert faults(DescriptionRules(), {**ROOM, "locale": locale}, {"description": text}) == ""


@pytest.mark.parametrize(
    ("locale", "text", "fault"),
    [
        ("en", "Relax in the spa.", "spa"),
        ("en", "Enjoy free Wi-Fi.", "free wifi"),
        ("en", "Take the elevator to breakfast.", "breakfast, lift"),
        ("en", "Complimentary high-speed internet.", "free wifi"),
        ("en", "Wake to ocean views.", "sea view"),
        ("en", "No stay is complete without a dip in our pool.", "pool"),
        ("fr", "Profitez de la piscine.", "pool"),
        ("ar", "استمتع بالمسبح والإفطار.", "breakfast, pool"),
        ("fa", "اتاق یخچال دارد.", "fridge"),
        ("ps", "کوټه پخلنځی لري.", "kitchen"),
        ("en", "A room of 35 m².", "number"),
        ("en", "A <script>x</script> room.", "plain text"),
        ("en", "room " * 121, "120 words"),
        ("ar", "A fine room.", "not in Arabic"),
    ],
)
def test_a_description_may_promise_nothing_more(locale, text, fault):
    assert fault in faults(DescriptionRules(), {**ROOM, "locale": locale}, {"description": text})


def test_titles_and_highlights_are_checked_too():
    output = {"title": "Jacuzzi suite", "description": "A room.", "highlights": ["Balcony", "Minibar"]}
    assert faults(DescriptionRules(), ROOM, output).count("names what the input lacks") == 2


@pytest.mark.parametrize(
    ("source", "locale", "target"),
    [
        ("Hi {{name}}, pay $1,250.50 by March 3, 2027.", "fr", "{{name}}, payez 1 250,50 $ avant le 3 mars 2027."),
        ("Open 24/7. Check-in at 2 PM, 15% off.", "fr", "Ouvert 24h/24 et 7j/7. Arrivée à 14 h, 15 % de remise."),
        ("Due 03/14/2027, 28 m².", "de", "Fällig am 14.03.2027, 28 m²."),
        ("Due 2027-03-14.", "de", "Fällig am 14. März 2027."),
        ("2 nights for 450 AFN", "ar", "ليلتان مقابل ٤٥٠ أفغاني"),
        ("Breakfast at 7:30 on 5 May", "fa-AF", "صبحانه ساعت ۷:۳۰ به تاریخ ۵ می"),
        ("Three rooms, %(n)s guests", "ps", "۳ کوټې، %(n)s مېلمانه"),
        ('<b>Red</b> <i>room</i><img src="a" alt="Bed">', "fr", "<i>Chambre</i> <b>rouge</b><img alt='Lit' src='a'/>"),
    ],
)
def test_a_faithful_translation_passes(source, locale, target):
    assert faults(TranslationRules(), {"text": source, "targetLocale": locale}, {"text": target}) == ""


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        ("Hi {{name}}", "Salut {{nom}}", "placeholders"),
        ("Hi {name}, %s", "Salut {name}", "placeholders"),
        ("Pay 450 AFN", "Payez 540 AFN", "numbers"),
        ("Pay 450 AFN", "Payez 450 €", "currencies"),
        ("Pay now", "Payez 450 maintenant", "add none"),
        ("Until 3 March", "Jusqu'au 3 mai", "dates"),
        ("Until 14 March", "Jusqu'au 14 mars, 3 jours de 50", "add none"),
        ("3 nights in May 2027", "5 nuits en mai 2027", "numbers"),
        ("3 nights from 14 March", "4 nuits dès le 14 mars", "numbers"),
        ("At 7:30", "À 7 h", "numbers"),
        ("<b>Now</b>", "Maintenant", "tags"),
        ("<p><b>Now</b></p>", "<p><b>Maintenant</p></b>", "tags"),
        ('<a href="/a">Now</a>', '<a href="/a" onclick="x()">Maintenant</a>', "tags"),
        ("See https://example.com/rooms", "Voir https://example.com/chambres", "links"),
        ("Write to desk@example.com", "Écrivez à bureau@example.com", "email"),
        ("**Now** or never", "Maintenant ou jamais", "Markdown"),
        ("[Rooms](/rooms)", "[Chambres](/chambres)", "link targets"),
        ("We hope you enjoy your stay", "نتمنى لكم إقامة سعيدة", "target language"),
    ],
)
def test_what_a_translation_loses_is_named(source, target, fault):
    inputs = {"text": source, "targetLocale": "fr", "format": "markdown"}
    assert fault in faults(TranslationRules(), inputs, {"text": target})
