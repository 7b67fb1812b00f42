"""Translates content for publication, keeping its placeholders, numbers and markup."""
