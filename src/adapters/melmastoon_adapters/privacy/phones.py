"""Whether a run of digits is a phone number. Most come with no country, so their form and their cue decide."""

import re

from melmastoon_adapters.privacy.cues import NOT_PERSONAL
from melmastoon_adapters.privacy.spans import Kind

MAX_DIGITS = 15
# Whose numbers are recognised even as bare digits, with no plus, no leading zero and no cue.
_HOME_REGIONS = ("AF", "US", "IR", "PK", "AE", "SA")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([ .])\d{3}(?:\1\d{3})*(?:\.\d\d)?")
_DECIMAL = re.compile(r"(?:0|[1-9]\d*)\.\d+")
_NORTH_AMERICAN = re.compile(r"(?:1[-. ])?[2-9]\d\d[-. ]\d{3}[-. ]\d{4}")
_AFGHAN_MOBILE = re.compile(r"7\d[- ]\d{3}[- ]\d{4}")


def is_phone(number: str, groups: list[str], cue: str | None) -> bool:
    digits = "".join(groups)
    size = len(digits.removeprefix("00"))
    if not 7 <= size <= MAX_DIGITS or _DECIMAL.fullmatch(number.lstrip("+")):
        return False
    if "+" in number:
        return size >= 10 or (size >= 8 and not _THOUSANDS.fullmatch(number[1:]))
    if cue == Kind.PHONE or _NORTH_AMERICAN.fullmatch(number) or _AFGHAN_MOBILE.fullmatch(number):
        return True
    if ")" in number:
        return size >= 8 and len(groups[0]) <= 4 and len(groups[-1]) > 1 and cue != NOT_PERSONAL
    if digits[0] == "0":
        # Times such as 0900-1700 have eight digits, and a padded reference starts with several zeros.
        return 9 <= size <= 13 and not digits.startswith("000") and (cue != NOT_PERSONAL or _is_valid(digits))
    if cue == NOT_PERSONAL or _THOUSANDS.fullmatch(number):
        return False
    if len(groups) == 1:
        return size >= 9 and not digits.endswith("000") and _is_valid(digits)
    sizes = {len(group) for group in groups}
    # Groups that are all alike or all short are a list, of rooms or of counts.
    return size >= 9 and len(sizes) > 1 and max(sizes) > 2 and len(groups[-1]) > 1 and len(groups) <= 5


def _is_valid(digits: str) -> bool:
    import phonenumbers

    regions = (*_HOME_REGIONS, "FR") if digits[0] == "0" else _HOME_REGIONS if len(digits) > 9 else ("AF",)
    readings = [(digits, region) for region in regions] + ([(f"+{digits}", "ZZ")] if len(digits) > 10 else [])
    for written, region in readings:
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.number_type(number) in (
            phonenumbers.PhoneNumberType.MOBILE,
            phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE,
        ):
            return True
    return False
