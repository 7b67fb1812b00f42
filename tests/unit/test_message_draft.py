import itertools
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.language.messages import MessageRules, from_template
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, run_ungated

KEY = "message.draft"
TEMPLATES = ["confirmation", "pre_arrival", "payment_reminder", "cancellation", "thanks"]
LOCALES = ["en", "en-GB", "fr", "ar", "ar-EG", "ar-SY", "ar-MA", "fa-AF", "prs", "ps", "fr-ZZ"]
BOOKING = {
    "template": "confirmation",
    "channel": "email",
    "locale": "en",
    "hotelName": "Hotel 5 May",
    "hotelPhone": "+93 79 000 0142",
    "guestName": "Farida Ahmadi",
    "reference": "B-20481",
    "roomType": "Deluxe double",
    "guests": 2,
    "checkIn": "2027-03-14",
    "checkOut": "2027-03-17",
    "checkInTime": "14:00",
    "total": {"amount": "13500", "currency": "AFN"},
    "link": "https://example.com/b/77",
}
OWING = {**BOOKING, "amountDue": {"amount": 1250.5, "currency": "USD"}, "dueDate": "2027-03-01"}


def job(inputs=BOOKING, **changes):
    return Job(tenant_id="acme", inputs={**inputs, **changes}, now=datetime(2027, 1, 1, tzinfo=UTC))


def faults(draft, of):
    rules = MessageRules()
    return [problem.message for problem in rules.check_output(of, rules.finish(of, draft))]


def test_every_template_passes_the_rules_in_every_language_and_channel():
    for template, locale, channel in itertools.product(TEMPLATES, LOCALES, ["email", "sms", "whatsapp"]):
        each = job(OWING, template=template, locale=locale, channel=channel)
        assert faults(from_template(each), each) == [], (template, locale, channel)


@given(st.dates(date(2020, 1, 1), date(2040, 1, 1)), st.decimals(0, 10**9, places=2), st.sampled_from(LOCALES))
def test_any_date_and_amount_is_read_back_as_it_was_written(day, amount, locale):
    due = {"amount": str(amount), "currency": "AFN"}
    each = job(template="payment_reminder", locale=locale, amountDue=due, dueDate=day.isoformat())
    assert faults(from_template(each), each) == []


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        ("en-US", ["March 14, 2027", "AFN13,500"]),
        ("fr", ["14 mars 2027", "13\u202f500"]),
        ("ar-EG", ["١٤ مارس ٢٠٢٧", "١٣٬٥٠٠ أفغاني"]),
        ("fa", ["۱۴ مارچ ۲۰۲۷ (۲۳ حوت ۱۴۰۵)", "۱۳٬۵۰۰ افغانی"]),
        ("ps", ["۱۴ مارچ ۲۰۲۷ (۲۳ کب ۱۴۰۵)", "۱۳٬۵۰۰ افغانۍ"]),
    ],
)
def test_dates_and_money_are_local(locale, expected):
    body = from_template(job(locale=locale))["body"]
    assert [each for each in expected if each not in body] == []


def test_a_tight_limit_drops_sentences_but_no_date_or_amount():
    body = from_template(job(channel="sms", maxChars=110))["body"]
    assert body == "Your booking at Hotel 5 May from March 14, 2027 to March 17, 2027 is confirmed. Total: AFN13,500."
    with pytest.raises(InvalidInput, match="no room"):
        from_template(job(channel="sms", maxChars=60))


def test_one_letter_outside_the_gsm_alphabet_shortens_an_sms():
    assert faults({"body": "a" * 459}, job(channel="sms")) == []
    assert faults({"body": "a" * 201 + "ê"}, job(channel="sms")) == ["is longer than 201 characters"]


@pytest.mark.parametrize(
    ("locale", "body"),
    [
        ("en", "From Sunday the 14th to 17 March, 3 nights, 2 guests. Check-in is at 2 PM. Total: 13,500.00 AFN."),
        ("en", "March 14-17, 2027 (03/14/2027). Our 24/7 desk: +93 79 000 0142. All 2 may be met at Hotel 5 May."),
        ("en", "1. See https://example.com/b/77.\n2. Quote B-20481 on 2027-03-14."),
        ("fr", "Du 14 au 17 mars 2027, dès 14h00 : 13 500 afghanis."),
        ("ar", "من ١٤ إلى ١٧ آذار ٢٠٢٧، الساعة ٢:٠٠ مساءً، بمبلغ ١٣٬٥٠٠ أفغاني."),
        ("fa", "از یک شنبه ۲۳ حوت ۱۴۰۵ تا ۱۴۰۵/۱۲/۲۶. تعداد مهمانان ۲ می باشد. ۱۳۵۰۰ افغانی"),
        ("ps", "د ۲۰۲۷ کال د مارچ په ۱۴مه، ۱۳۵۰۰ افغانۍ"),
    ],
)
def test_true_figures_pass_however_they_are_written(locale, body):
    assert faults({"body": body}, job(locale=locale, channel="whatsapp")) == []


@pytest.mark.parametrize(
    ("locale", "body", "fault"),
    [
        ("en", "See you on March 15.", "date"),
        ("en", "See you on 14 April 2027.", "date"),
        ("en", "See you on 14 March 2028.", "date"),
        ("en", "Cancel by the 12th.", "date"),
        ("fr", "Du 12 au 17 mars.", "date"),
        ("fr", "Le 1er août.", "date"),
        ("ar", "يوم ١٤ نيسان", "date"),
        ("fa", "به تاریخ ۲۴ حوت", "date"),
        ("ps", "د اپریل په ۱۴مه", "date"),
        ("en", "See you on Monday 14 March.", "weekday"),
        ("fa", "روز سه شنبه منتظر شما هستیم", "weekday"),
        ("en", "Pay at pay.example.net/now", "link"),
        ("en", "Check out by 11 am.", "time"),
        ("en", "The total is $13,500.", "amount"),
        ("en", "A fee of 2 AFN.", "amount"),
        ("en", "Enjoy 10% off.", "amount"),
        ("en", "Pay five hundred dollars.", "amount"),
        ("fa", "مبلغ ۱۳۶۰۰ افغانی", "amount"),
        ("en", "The total is १३६००.", "number"),
        ("en", "Pay at https://example.com/b/77.example.org", "link"),
        ("en", "Dear [Guest Name], welcome.", "blank"),
        ("ps", "Welcome to our hotel.", "not in Pashto"),
    ],
)
def test_what_the_input_lacks_is_refused(locale, body, fault):
    [found] = faults({"body": body}, job(locale=locale, channel="whatsapp"))
    assert fault in found


def test_a_guest_named_like_a_month_hides_no_date():
    assert faults({"body": "Dear May, see you on May 19."}, job(channel="sms", guestName="May")) != []


async def test_users_text_stays_text(ai):
    odd = {"hotelName": "Inn\r\nBcc: x@example.com", "guestName": "{total} {{link}} {0.__class__}\u202e"}
    draft = await run_ungated(ai, KEY, {**BOOKING, **odd})
    assert draft["subject"] == "Your booking at Inn Bcc: x@example.com is confirmed"
    assert draft["body"].startswith("Dear {total} {{link}} {0.__class__},")


async def test_bad_input_is_named(ai):
    for changes, path in [
        ({"checkOut": "2027-03-13"}, "inputs.checkOut"),
        ({"checkIn": "2027-02-30"}, "inputs.checkIn"),
        ({"template": "payment_reminder"}, "inputs.amountDue"),
        ({"total": {"amount": 5, "currency": "ABC"}}, "inputs.total.currency"),
    ]:
        with pytest.raises(InvalidInput) as refused:
            await ai.complete(KEY, {**BOOKING, **changes}, tenant="acme")
        assert [problem.path for problem in refused.value.problems] == [path]


async def test_a_model_that_invents_a_date_gives_way_to_the_template(open_ai):
    good = {"subject": "Your\nbooking", "body": "We expect you on 14 March."}
    model = ScriptedProvider(good, {"subject": "Your booking", "body": "We expect you on 15 March."})
    ai = await open_ai(providers={"gemini": model})
    assert await run_ungated(ai, KEY, BOOKING) == {**good, "subject": "Your booking"}
    assert "from March 14, 2027 to March 17, 2027" in (await run_ungated(ai, KEY, BOOKING))["body"]


async def test_a_guests_draft_is_held_until_one_for_its_tenant_channel_and_template_is_approved(ai):
    async def status(tenant="acme", **changes):
        return (await ai.complete(KEY, {**BOOKING, **changes}, tenant=tenant)).status

    assert await status(recipient="staff") == "completed"
    rejected = await ai.complete(KEY, BOOKING, tenant="acme")
    await ai.reviews.reject(rejected.review_id, tenant="acme", subject="manager", reason="Too formal.")
    held = await ai.complete(KEY, BOOKING, tenant="acme")
    assert (held.status, held.output) == ("pending_review", None)
    await ai.reviews.approve(held.review_id, tenant="acme", subject="manager")
    assert await status(guestName="Tom Reed") == "completed"
    assert {await status(channel="sms"), await status(template="thanks"), await status("other")} == {"pending_review"}


async def test_the_templates_pass_the_eval_suite(ai):
    assert await failed_graders(ai, KEY) == []


@pytest.mark.parametrize(
    ("change", "path"),
    [({"total": {"amount": 0.1 + 0.2, "currency": "USD"}}, "total.amount"), ({"hotelName": "\u202e"}, "hotelName")],
)
async def test_what_could_not_be_shown_to_a_guest_is_refused_at_its_field(ai, change, path):
    with pytest.raises(InvalidInput, match=f"inputs.{path}"):
        await ai.complete(KEY, {**BOOKING, **change}, tenant="acme")
