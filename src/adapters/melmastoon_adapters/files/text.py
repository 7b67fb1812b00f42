import json

from melmastoon_core.knowledge.errors import UnreadableFile


def from_text(data: bytes) -> tuple[str, str]:
    return "", decoded(data)


def decoded(data: bytes, declared: str | None = None) -> str:
    """Any Unicode form, unless the file declares another. French and Arabic code pages cannot safely be told apart."""
    try:
        text = data.decode(declared or json.detect_encoding(data))
    except (UnicodeError, LookupError):
        raise UnreadableFile("The file is not Unicode text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UnreadableFile("The file is not text.")
    return "\n".join(text.splitlines()).strip()
