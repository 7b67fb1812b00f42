"""A real server in the test's own event loop, and a client for it."""

from contextlib import asynccontextmanager
from datetime import timedelta

import httpx

from melmastoon.http.server import serving
from melmastoon_core.access import Actor, Role


class Served:
    def __init__(self, ai, client):
        self.ai = ai
        self.client = client
        self.url = str(client.base_url).rstrip("/")

    def token(self, *roles, tenant="acme", subject="tester"):
        actor = Actor(tenant, subject, frozenset(map(Role, roles or ["admin"])))
        return self.ai.container.tokens().for_staff(actor, timedelta(days=400))

    def customer_token(self, customer, seconds=3600):
        return self.ai.container.tokens().for_customer(customer, timedelta(seconds=seconds))

    async def call(self, method, path, json=None, *, token=None, headers=None, **options):
        """As acme's admin, unless a token is given."""
        headers = {"Authorization": f"Bearer {token or self.token()}", **(headers or {})}
        return await self.client.request(method, path, json=json, headers=headers, **options)


@asynccontextmanager
async def served(ai):
    async with serving(ai.container) as url, httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        yield Served(ai, client)
