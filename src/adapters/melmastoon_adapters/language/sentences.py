"""Where sentences end."""

import re

_END = re.compile(r"\s(?:(?<=\n)|(?<=[.!?؟۔…]\s)(?<!\b[A-Za-z]\.\s)(?<!\b(?:Mr|Ms|Dr|St|vs)\.\s)(?<!\bMrs\.\s))")


def sentences_in(text: str) -> list[str]:
    return [sentence for part in _END.split(text) if (sentence := part.strip())]
