from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.media_batch import Batch
from melmastoon.cli.running import AsJson, Tenant, blocking
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

_MIME_TYPES = {
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
    ".tif": "image/tiff",
    ".tiff": "image/tiff",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    # Not readable, but a folder of a phone's photos must not lose these without a word.
    ".heic": "image/heic",
}
_LABELS = {
    "documentType": "Document",
    "issuingState": "Issued by",
    "documentNumber": "Number",
    "surname": "Surname",
    "givenNames": "Given names",
    "birthDate": "Born",
    "sex": "Sex",
    "nationality": "Nationality",
    "expiryDate": "Expires",
}


@app.command("read-id")
@blocking
async def read_id(
    paths: Annotated[list[Path], typer.Argument(help="Photos or scans, or folders of them.")],
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
) -> None:
    """Read passports, identity cards and visas. Exits 1 if a file failed, or else 3 if one is held for review."""
    batch = Batch(capability="vision.id_ocr", field="image", mime_types=_MIME_TYPES, show=_show)
    await batch.run(paths, tenant, as_json=as_json)


def _show(document: JsonObject) -> None:
    for name, label in _LABELS.items():
        print(f"{label:12} {document[name] or ''}".rstrip())
    if document["expired"]:
        print("The document has expired.")
    for code in document["unknownCountries"]:
        print(f"{code} is no known country's code.")
