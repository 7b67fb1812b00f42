from typing import Self

from pydantic import Field, SecretStr, model_validator

from melmastoon.settings.fields import Group


class EdgeSettings(Group):
    cloud_url: str | None = Field(
        None, pattern=r"^https?://[^/\s@?#]+(/[^\s?#]*)?$", description="Makes this an edge node of that server."
    )
    cloud_token: SecretStr | None = Field(None, description="The node's token from the cloud, with the role edge.")
    cloud_patience_ms: int = Field(
        2000, ge=1000, description="How long the cloud may be silent before the node answers by itself."
    )
    sync_seconds: float = Field(15, gt=0, description="The pause between a node's automatic syncs.")
    edge_model_type: str | None = Field(
        None, description="What a GGML file holds, such as llama or gpt2. ONNX and GGUF models say so themselves."
    )

    @model_validator(mode="after")
    def _check_cloud(self) -> Self:
        if (self.cloud_url is None) != (self.cloud_token is None):
            raise ValueError("An edge node needs both MELMASTOON_CLOUD_URL and MELMASTOON_CLOUD_TOKEN")
        return self
