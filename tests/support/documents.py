"""Files as their programs write them, and a stand-in for the embedding model."""

import io
import zipfile
import zlib

from melmastoon_core.errors import Misconfigured
from melmastoon_core.knowledge.words import words_of


def pdf(*pages):
    """A page is a list of (type size, line)."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        shown = "".join(f"/F {size} Tf 0 {-size * 1.2} Td ({line}) Tj " for size, line in lines)
        stream = f"BT 50 780 Td {shown}ET".encode()
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
    kids = b" ".join(b"%d 0 R" % (5 + 2 * index) for index in range(len(pages)))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    body, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    return b"%sxref\n0 %d\n%strailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (
        body,
        size,
        table,
        size,
        len(body),
    )


def docx(*paragraphs):
    """A paragraph is (style, text)."""
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'
        for style, text in paragraphs
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return file.getvalue()


class HashingEmbedder:
    """Texts are alike when their words start alike. Each `name` has its own space; an empty one is no model."""

    def __init__(self, name="first"):
        self.name = name
        self.embedded = []

    async def model_if_any(self):
        return self.name

    async def model(self):
        if not self.name:
            raise Misconfigured("There is no model.")
        return self.name

    async def embed(self, model, texts):
        self.embedded += texts
        return [await self.embed_query(model, text) for text in texts]

    async def embed_query(self, model, query):
        vector = bytearray(40 + len(model))
        for word in words_of(query):
            at = zlib.crc32((model + word[:3]).encode()) % len(vector)
            vector[at] = min(vector[at] + 1, 127)
        return bytes(vector)
