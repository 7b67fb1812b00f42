import json

from tests.support.process import cli

TABLES = {
    "rooms.csv": "Nights\n\nRoom;Minutes;From;Due;VIP\n101;30;1:00 AM;1:45 AM;\n305.0;45;;;yes\n102;20;;21:00;no\n",
    "attendants.csv": "Name,Start,End,Break\nAmina,22:00,06:00,02:00\n",
    "shifts.csv": "Shift,Start,End\nEarly,7:00,15:00\nNight,23:00,7:00\n",
    "staff.csv": "Name,Can work,Max hours,Days off,Max nights\nAmina,early,16,,\nBashir,,,14/03/2027,1\n",
    "wide.csv": "Date,Early,Night\n13/03/2027,1,1\n14/03/2027,1,1\n",
    "long.csv": "Date,Shift,Needed\n" + "".join(f"2027-03-{d},{s},1\n" for d in (13, 14) for s in ("EARLY", "night")),
    "twice.csv": "Name\nAmina\nAmina\n",
}


def run(folder, command, **options):
    for name, text in TABLES.items():
        (folder / name).write_text(text)
    return cli(folder, *command.split(), **options)


def test_routes_come_from_a_night_shifts_tables(tmp_path):
    lines = [line.split() for line in run(tmp_path, "routes rooms.csv --staff attendants.csv").stdout.splitlines()]
    assert lines[2:5] == [
        ["Amina", "22:03", "22:48", "305"],
        ["Amina", "01:00", "01:30", "101"],
        ["Amina", "02:00", "02:30", "Break"],
    ]
    assert " ".join(lines[-1]) == "102 Nobody can be there by 20:40."


def test_cover_gives_one_roster_whether_shifts_are_columns_or_rows(tmp_path):
    table = run(tmp_path, "shifts wide.csv --staff staff.csv --shifts shifts.csv").stdout
    output = json.loads(run(tmp_path, "shifts long.csv --staff staff.csv --shifts shifts.csv --json").stdout)["output"]
    assert [line.split()[2:] for line in table.splitlines()[2:4]] == [["Amina", "Bashir"], ["Amina", "(1", "short)"]]
    assert output["unmetCover"] == [{"date": "2027-03-14", "shiftId": "Night", "missing": 1}]


def test_a_fault_names_its_file_and_line(tmp_path):
    done = run(tmp_path, "shifts wide.csv --staff twice.csv --shifts shifts.csv", check=False)
    assert done.returncode != 0
    assert "twice.csv, line 3: id Amina is listed twice" in done.stderr
