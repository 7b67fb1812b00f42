"""Lints a prompt: the static checks always, and a model's reading where there is one."""
