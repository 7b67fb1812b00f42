from typing import Self

from pydantic import Field, SecretStr, model_validator

from melmastoon.settings.fields import Group, Secret


class GovernanceSettings(Group):
    shadow_model: str | None = Field(
        None, description="The model that the nightly evals try the active prompts on. Unset, they are skipped."
    )
    nightly_hour: int = Field(2, ge=0, le=23, description="The hour, in UTC, from which the nightly evals run.")
    judge_model: str | None = Field(
        None, description="The model that grades evals by a rubric. By default, the one that serves the capability."
    )
    eval_concurrency: int = Field(16, ge=1, le=256, description="How many cases of one eval run at a time.")
    review_webhook_url: SecretStr | None = Field(None, description="Gets a POST for each event of every review.")
    review_webhook_secret: Secret | None = Field(None, description="Signs those POSTs. Required with the URL.")

    @model_validator(mode="after")
    def _check_webhook(self) -> Self:
        if self.review_webhook_url is not None:
            if not self.review_webhook_url.get_secret_value().startswith(("http://", "https://")):
                raise ValueError("MELMASTOON_REVIEW_WEBHOOK_URL must start with https:// or http://")
            if self.review_webhook_secret is None:
                raise ValueError("With MELMASTOON_REVIEW_WEBHOOK_URL, set MELMASTOON_REVIEW_WEBHOOK_SECRET")
        return self
