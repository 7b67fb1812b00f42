"""Where sentences end."""

import re

_END = re.compile(r"(?<=[.!?؟۔…])(?<!\b[A-Za-z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)\s+|\n")


def sentences_in(text: str) -> list[str]:
    return [sentence for part in _END.split(text) if (sentence := part.strip())]
