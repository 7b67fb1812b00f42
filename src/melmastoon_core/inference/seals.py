"""The keyed seals that make the provenance log tamper-evident."""

import attrs

from melmastoon_core.inference.provenance import Digests


@attrs.frozen
class Seals:
    digests: Digests

    def of_record(self, tenant_id: str, writer: str, seq: int, previous_seal: str, record: bytes) -> str:
        return self.digests.of(tenant_id, f"record {writer} {seq} {previous_seal} ".encode() + record)

    def of_head(self, tenant_id: str, writer: str, seq: int, last_seal: str) -> str:
        """Not the last record's own seal, or whoever cut a chain short could copy the new last one into its head."""
        return self.digests.of(tenant_id, f"head {writer} {seq} {last_seal}".encode())
