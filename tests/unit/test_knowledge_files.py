from pathlib import Path

import pytest

from melmastoon import Document
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.chunking import chunks_of
from tests.support.documents import docx, pdf

LINE = "Dogs are welcome in every room."
MARKDOWN = f"# Rules\n\n## Pets\n\n{LINE}\n"
HTML = f"<title>Hotel</title><nav>Home</nav><script>x()</script><h1>Rules</h1><h2>Pets</h2><p>{LINE}</p>"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def changes(results):
    return {each.id: each.change for each in results}


async def test_every_format_gives_the_same_chunks(ai, tmp_path):
    files = {
        "a.md": MARKDOWN,
        "b.TXT": MARKDOWN.replace("\n", "\r\n").encode("utf-16"),
        "c.md": MARKDOWN.encode("utf-8-sig"),
        "d.html": HTML,
        "e.docx": docx(("Heading1", "Rules"), ("Heading2", "Pets"), ("Normal", LINE)),
        "f.pdf": pdf([(24, "Rules"), (16, "Pets"), (11, LINE)]),
    }
    await ai.knowledge.add_files(write(tmp_path / "in", files), tenant="acme")
    for name in files:
        document = await ai.knowledge.get(f"in/{name}", tenant="acme")
        assert document.title == "Rules", name
        assert [(each.heading, each.text) for each in chunks_of(document.text)] == [("Rules > Pets", LINE)], name


async def test_a_file_says_where_and_in_what_script(ai, tmp_path):
    files = {
        "plain.pdf": pdf([(11, "Towels are blue.")], [(11, LINE)]),
        "old.htm": '<meta charset="windows-1256"><p>الإفطار مجاني</p>'.encode("cp1256"),
        "euro.txt": "Parking costs €25.",
    }
    await ai.knowledge.add_files(write(tmp_path, files), tenant="acme")
    best = [(await ai.knowledge.search(query, tenant="acme"))[0] for query in ("dogs", "افطار", "parking")]
    assert (best[0].heading, best[1].text, best[2].text) == ("Page 2", "الإفطار مجاني", "Parking costs €25.")


async def test_a_bad_file_names_its_cause_and_the_rest_go_on(ai, tmp_path):
    bad = {
        "empty.md": (b"", "empty"),
        "blank.txt": (b" \n", "no text"),
        "binary.txt": (bytes(range(256)), "UTF-8"),
        "cut.pdf": (pdf([(11, LINE)])[:60], "damaged"),
        "scan.pdf": (pdf([]), "scan"),
        "cut.docx": (docx(("Normal", LINE))[:50], "damaged"),
        "bomb.docx": (docx(("Normal", "a" * 50_000_001)), "unpacks"),
        "deep.html": ("<div>" * 3000 + "x", "nested"),
        "huge.txt": (bytes(25_000_001), "25 MB"),
        "long.txt": ("word " * 400_001, "2,000,000"),
        "choppy.md": ("# a\nb\n" * 10_001, "sections"),
        "sheet.xlsx": (b"PK", ".docx"),
    }
    write(tmp_path, {**{name: content for name, (content, _) in bad.items()}, "good.md": MARKDOWN})
    *failed, absent, good = await ai.knowledge.add_files(
        *(tmp_path / name for name in [*bad, "absent.md", "good.md"]), tenant="acme"
    )
    for result in failed:
        assert bad[result.id][1] in result.error, result
    assert "No such file" in absent.error
    assert good.change == "added"


async def test_unchanged_files_are_skipped_and_an_update_keeps_the_flags(ai, tmp_path):
    folder = write(tmp_path / "kb", {"a.md": "One.", "sub/b.md": "Two.", ".hidden.md": "x", "logo.png": "x"})
    await ai.knowledge.add_files(folder, tenant="acme", customers=True)
    write(folder, {"a.md": "Three."})
    seen = []
    await ai.knowledge.add_files(folder / "a.md", folder / "sub", tenant="acme", progress=seen.append)
    assert changes(seen) == {"kb/a.md": "updated", "kb/sub/b.md": "unchanged"}
    assert [each.customers for each in await ai.knowledge.entries(tenant="acme")] == [True, True]


async def test_files_of_one_name_never_overwrite_each_other_unasked(ai, tmp_path):
    write(tmp_path, {f"{language}/faq.md": f"In {language}." for language in ("en", "fr", "ar", "ps")})

    async def add(*languages, **options):
        paths = [tmp_path / language / "faq.md" for language in languages]
        return changes(await ai.knowledge.add_files(*paths, tenant="acme", **options))

    assert await add("en", "fr") == {"en/faq.md": "added", "fr/faq.md": "added"}
    assert await add("ar") == {"faq.md": "added"}
    assert await add("ps") == {"faq.md": "failed"}
    assert await add("ps", replace=True) == {"faq.md": "updated"}
    assert await add("ar", prefix="arabic") == {"arabic/faq.md": "added"}


async def test_a_mirror_and_the_manual_each_delete_only_their_own(open_ai, store, tmp_path):
    ai = await open_ai(**store)
    folder = write(tmp_path / "docs", {"a.md": "One.", "b.md": "Two.", "c.md": "Three."})
    await ai.knowledge.mirror(folder)
    await ai.knowledge.mirror(write(tmp_path / "manual", {"theirs.md": "Four."}))
    (folder / "a.md").unlink()
    write(folder, {"b.md": ""})
    assert changes(await ai.knowledge.mirror(folder)) == {
        "docs/a.md": "deleted",
        "docs/b.md": "failed",
        "docs/c.md": "unchanged",
    }
    assert await ai.knowledge.get("manual/knowledge.md", tenant="acme", namespace="kb_global")
    await ai.container.install_manual()([Document(id="manual/new.md", text="Five.")])
    entries = await ai.knowledge.entries(tenant="acme", namespace="kb_global")
    assert [each.id for each in entries] == ["docs/b.md", "docs/c.md", "manual/new.md", "manual/theirs.md"]


async def test_an_empty_folder_is_not_mirrored(ai, tmp_path):
    with pytest.raises(InvalidInput, match="would delete"):
        await ai.knowledge.mirror(tmp_path)


async def test_arabic_script_in_a_pdf_is_read_in_order(ai):
    # Printed by Chromium, from these lines.
    await ai.knowledge.add_files(Path(__file__).parents[1] / "support/arabic.pdf", tenant="acme")
    text = (await ai.knowledge.get("arabic.pdf", tenant="acme")).text
    assert "يقدم الإفطار من الساعة 7 إلى 10 في قاعة الحديقة." in text
    assert "السلام لا يوجد Wi-Fi مجاني 10:30 صباحاً" in text
    assert "قیمت پارکینگ ۲۰۰ افغانی است" in text
    assert "The word فندق كبير means big hotel." in text
