from datetime import date, time

import openpyxl
import pytest

from melmastoon_adapters.tables import Column, Reading, files, read_table
from melmastoon_core.errors import MelmastoonError

COLUMNS = [Column("date", "date", aliases=["night"]), Column("rate", "number"), Column("roomType", required=False)]
CLEAN = [{"date": "2024-01-31", "rate": 1234.5, "roomType": "Twin"}, {"date": "2024-02-01", "rate": -2.125}]


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS, **reading):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns, Reading(**reading))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "date,rate,roomType\n2024-01-31,1234.5,Twin\n2024-02-01,-2.125,\n",
        "\ufeffRates, January\r\n\r\nNIGHT;Rate (USD);Room type;\r\n31.01.2024;1.234,5;Twin;\r\n;;;\r\n1.2.24;2,125-;;",
        'room_type\tnote\trate\tdate\nTwin\tx\t"$1,234.50"\t1/31/2024\n\t\t(2.125)\t2/1/2024 0:00\nTotal\t\t1232\t\n',
        'sep=,\ndate, rate, room type\r"Wed, 31 Jan 2024", ۱۲۳۴٫۵, Twin \r45323, −2.125',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,rate\n01/02/2024,1", r"line 2.*01/02/2024.*2024-02-01 \(--dates day-first\)"),
        ("date,rate\n2024-01-01,5\n2024-01-02,1.234", r"line 3.*1\.234.*--decimal comma"),
        ("date,rate\n31/01/2024,1\n01/31/2024,1\n01/02/2024,1", "line 4.*--dates"),
        ("date,rate\n2024-02-30,1", "line 2.*2024-02-30.*Gregorian date"),
        ("date,rate\n2024-01-01,about 5", "line 2.*about 5"),
        ("date,rate\n2024-01-01,n/a", "line 2.*no value"),
        ("date,rate\n2024-01-01,12,5", "line 2.*3 cells under 2"),
        ('date,rate,room type\n2024-01-01,1,"Twin\n2024-01-02,2,Suite\n', "line 2.*never closed"),
        ("date,price\n2024-01-01,1", "headed rate.*has: date, price"),
        ("date,rate,RATE\n2024-01-01,1,2", "same column"),
        ("date,rate\n", "no rows"),
        ("\n", "is empty"),
        ("date,rate\né".encode("cp1252"), "Save it as CSV UTF-8"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
    ],
)
def test_a_fault_names_its_cause(read, content, message):
    with pytest.raises(MelmastoonError, match=message):
        read(content)


def test_the_headings_that_were_left_out_are_known(read):
    assert read("date,Hilton,rate,\n2024-01-01,1,2,").unused == ["Hilton"]


def test_options_settle_what_is_ambiguous(read):
    rows = read("date;rate\n01/02/2024;1.234", dates="month-first", decimal="comma")
    assert rows == [{"date": "2024-01-02", "rate": 1234}]


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        (Column("x", "integer"), "1,200", 1200),
        (Column("x", "integer"), "12.0", 12),
        (Column("x", "number"), "85%", 0.85),
        (Column("x", "money"), "AFN 1 200,10", "1200.10"),
        (Column("x", "time"), "12:05 am", "00:05"),
        (Column("x", "time"), "8.30", "08:30"),
        (Column("x", "moment"), "31/1/2024 2:05:09 PM", "2024-01-31T14:05:09+00:00"),
        (Column("x", "moment"), "2024-01-31T14:05+04:30", "2024-01-31T14:05:00+04:30"),
        (Column("x", "moment"), "45322.4166666667", "2024-01-31T10:00:00+00:00"),
        (Column("x", "flag"), "No", False),
        (Column("x", "list"), "spa, tour;NA", ["spa", "tour", "NA"]),
        (Column("x", "list", of="date"), "Jan 5, 2024, 2024-01-09", ["2024-01-05", "2024-01-09"]),
        (Column("x", "list", of="money"), "99,50; 110", ["99.50", "110"]),
    ],
)
def test_each_kind_reads_its_spellings(read, column, cell, value):
    assert read(f'x\n"{cell}"', [column]) == [{"x": value}]


def test_a_mark_that_could_mean_two_things_is_never_guessed(read):
    with pytest.raises(MelmastoonError, match="no whole number"):
        read("rooms,rate\n1.200,99.5", [Column("rooms", "integer"), Column("rate", "number")])
    with pytest.raises(MelmastoonError, match="one number or several"):
        read('x\n"110,120,130"', [Column("x", "list", of="money")])


def test_a_workbook_gives_its_one_fitting_sheet_or_asks_which(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "rates.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet("January")
    for row in (["Rates"], [], ["Date", "Rate", "Room type", "From"], [date(2024, 1, 31), 2.125, 101, time(8, 30)]):
        sheet.append(row)
    book.save(path)
    columns = [*COLUMNS, Column("from", "time")]
    [row] = read_table(path, columns)
    assert (row, row.line) == ({"date": "2024-01-31", "rate": 2.125, "roomType": "101", "from": "08:30"}, 4)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(MelmastoonError, match="--sheet"):
        read_table(path, columns)
    assert read_table(path, columns, Reading(sheet="january")) == [row]


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(MelmastoonError, match="is over"):
        read("date,rate\n2024-01-01,1")
