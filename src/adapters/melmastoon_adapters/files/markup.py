"""Web pages and Word files."""

import io
import re
import zipfile

import mammoth
from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from melmastoon_adapters.files.text import decoded
from melmastoon_core.errors import TooLarge
from melmastoon_core.knowledge.errors import UnreadableFile

_MAX_UNPACKED_BYTES = 50_000_000
_NOT_CONTENT = "title, script, style, nav, noscript, template, svg, iframe, img, button, select, [hidden]"
_CONVERTER = MarkdownConverter(
    heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
)


def from_html(data: bytes) -> tuple[str, str]:
    _, marked = EncodingDetector.strip_byte_order_mark(data)
    return _markdown(decoded(data, None if marked else EncodingDetector.find_declared_encoding(data, is_html=True)))


def from_docx(data: bytes) -> tuple[str, str]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(each.file_size for each in archive.infolist() if "/media/" not in each.filename)
        if unpacked > _MAX_UNPACKED_BYTES:
            raise TooLarge(f"The file unpacks to over {_MAX_UNPACKED_BYTES // 1_000_000} MB of text. Split it.")
        converted = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map="p[style-name='Title'] => h1:fresh",
            convert_image=lambda _: [],
            include_embedded_style_map=False,
        )
    except TooLarge:
        raise
    except Exception as error:  # The zip and XML readers raise a dozen kinds.
        raise UnreadableFile("The file is damaged, has a password, or is not a Word (.docx) file.") from error
    return _markdown(converted.value)


def _markdown(html: str) -> tuple[str, str]:
    try:
        page = BeautifulSoup(html, "html.parser")
        title = page.title.get_text() if page.title else ""
        for element in page.select(_NOT_CONTENT):
            element.extract()
        text: str = _CONVERTER.convert_soup(page)
    except RecursionError:
        raise TooLarge("The file's markup is nested too deeply.") from None
    return title.strip(), re.sub(r"\n{3,}", "\n\n", text).strip()
