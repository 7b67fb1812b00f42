"""Cloud and self-hosted models, behind the provider port."""
