import json

import pytest
from typer.testing import CliRunner

from melmastoon.cli import create_cli


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command. An argument with a line break is the content of a file."""
    monkeypatch.chdir(tmp_path)
    for name in ("DATABASE_URL", "REDIS_URL", "RABBITMQ_HOST"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MELMASTOON_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments):
        for index, content in enumerate(arguments):
            (tmp_path / f"{index}.csv").write_text(content)
        named = [f"{index}.csv" if "\n" in each else each for index, each in enumerate(arguments)]
        done = CliRunner().invoke(create_cli(), named)
        return str(done.exception) if done.exception else done.stdout

    return run


def test_price_shows_a_suggestion_and_hides_a_held_one(run):
    rates = "Rates\nNight;BAR;Occ (%);Comp 1\n15.01.2030;100,00;70;110\n16.01.2030;100,00;99;\n"
    options = ("--currency", "eur", "--as-of", "2030-01-15")
    _, _, first, second = run("price", rates, *options).splitlines()
    assert first.split()[:4] == ["2030-01-15", "100.00", "103.50", "+3.5%"]
    assert second.split()[:3] == ["2030-01-16", "100.00", "Held"]
    assert "line 3: floor is above" in run("price", "bar,min,max\n100,90,110\n100,120,110", *options)
    assert "% sign" in run("price", "bar,occupancy\n100,85\n100,0.4", *options)


def test_forecast_needs_only_an_export_of_bookings(run):
    stays = [f"2030-01-{day:02},2030-01-{day + 1:02},2029-12-20,8,Checked out," for day in range(1, 22)]
    stays += ["2030-01-16,2030-01-17,2030-01-14,20,Confirmed,", "2030-01-17,2030-01-18,2030-01-14,20,Cancelled,"]
    bookings = "\n".join(["Check-in,Check-out,Created,Rooms,Status,Cancelled on", *stays])
    days = json.loads(run("forecast", "--bookings", bookings, "--days", "3", "--json"))["output"]["days"]
    assert [(day["date"][-2:], day["value"] > 20) for day in days] == [("15", False), ("16", True), ("17", False)]
    assert "is on line 2 too" in run("forecast", "date,rooms sold\n2030-01-01,5\n2030-01-01,6")


def test_anomaly_compares_each_event_with_its_own_accounts_earlier_ones(run):
    logins = (
        "id,time,user,lat,lon\nb,2030-01-01 10:20,ann,51.5,0\na,2030-01-01 10:00,ann,34.5,69\nc,2030-01-01 10:30,bo,0,0"
    )
    assert [each["output"]["anomalous"] for each in json.loads(run("anomaly", "score", "login", logins, "--json"))] == [
        True,
        False,
        False,
    ]


def test_anomaly_fits_a_model_that_score_then_uses(run):
    rows = "\n".join(["note,refunds,fraud", *(f"x,{n % 3},no" for n in range(30)), *["x,9,yes"] * 5])
    assert "'note' holds 'x'" in run("anomaly", "fit", "refund", rows)
    assert "35 rows, 5 of them" in run("anomaly", "fit", "refund", rows, "--ignore", "note")
    _, _, worst, _ = run("anomaly", "score", "refund", "ID,Refunds,Note\na,1,x\nb,11,x").splitlines()
    assert (worst.split()[0], worst.split()[2]) == ("b", "yes")


def test_upsell_knows_an_extra_by_its_name_or_its_code(run):
    offers, history = "code,name\nBF,Breakfast\nTR,Transfer", "segment,extras\nwork,transfer\nwork,"
    shown = run("upsell", 'booking,extras\nR1,"breakfast, tr"\nR2,bf', "--offers", offers, "--history", history)
    assert [line.split()[:2] for line in shown.splitlines()[2:]] == [["R1", "Nothing"], ["R2", "Held"]]
