"""Melmastoon inside FastAPI. Run it with `uvicorn fastapi_service:app`.

With AI_URL and AI_TOKEN set, the same code uses a shared server instead.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse

from melmastoon import Melmastoon
from melmastoon.errors import InvalidInput, MelmastoonError

# A real service takes the tenant from its own sign-in, and never from the request's body or path.
HOTEL = "acme"


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    url = os.environ.get("AI_URL")
    async with Melmastoon.connect(url, token=os.environ["AI_TOKEN"]) if url else Melmastoon.open() as ai:
        app.state.ai = ai
        yield


def instance(request: Request) -> Melmastoon:
    ai: Melmastoon = request.app.state.ai
    return ai


app = FastAPI(lifespan=lifespan)


@app.exception_handler(MelmastoonError)
async def explain(request: Request, error: MelmastoonError) -> JSONResponse:
    status = 422 if isinstance(error, InvalidInput) else 503 if error.retriable else 500
    return JSONResponse({"code": error.code, "detail": str(error)}, status)


@app.get("/help")
async def get_help(question: str, ai: Annotated[Melmastoon, Depends(instance)]) -> dict[str, object]:
    result = await ai.complete("tutor.answer", {"question": question}, tenant=HOTEL)
    return {"output": result.output, "provenanceId": result.provenance.id}
