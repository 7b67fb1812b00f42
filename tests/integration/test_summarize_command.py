import json

import pytest
from typer.testing import CliRunner

from melmastoon.cli.commands.summarize import app


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("r.csv", 'Reviews of May\n\nRating;COMMENT\n5;"Friendly staff;\nslow wifi"\n4;\n3;The wifi was slow.\n', []),
        ("r.txt", "\ufeffFriendly staff,\r\nslow wifi\r\n\r\nThe wifi was slow.\r\n", ["--paragraphs"]),
    ],
)
def test_a_table_and_a_text_file_give_the_same_themes(tmp_path, monkeypatch, name, content, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content.encode())
    result = CliRunner().invoke(app, [name, "--json", *options], env={"MELMASTOON_DATA_DIR": str(tmp_path / "data")})
    output = json.loads(result.stdout)["output"]
    themes = [(theme["name"], theme["count"], theme["sentiment"]) for theme in output["themes"]]
    assert (output["reviewCount"], themes) == (2, [("wifi", 2, "negative"), ("staff", 1, "positive")])
