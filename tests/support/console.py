"""The console through plain HTTP, as a browser without scripts would use it."""

import re

import httpx

from melmastoon.console.links import sign_in_link
from melmastoon_core.access import Role


class Browser(httpx.AsyncClient):
    def __init__(self, api):
        super().__init__(base_url=f"{api.url}/console", trust_env=False, follow_redirects=True, timeout=60)
        self.api = api

    async def link(self, *roles, tenant="acme", subject="manager"):
        return await sign_in_link(self.api.ai.container, self.api.url, tenant, subject, map(Role, roles or ["admin"]))

    async def enter(self, *roles, **who):
        await self.get(await self.link(*roles, **who))
        return self

    async def submit(self, path, files=None, **fields):
        token = re.search(r'data-form-token="(\w+)"', (await self.get("/nowhere")).text)[1]
        return await self.post(path, data={"form_token": token, **fields}, files=files)
