"""A local HTTP server that plays any provider.

    async with Upstream({"reply": "hi"}) as upstream:
        ai = await open_ai(**upstream.settings("openai"))
        ...
        assert upstream.requests[0].json["model"] == "gpt-6-luna"

It gives its answers in turn and repeats the last. An answer is:

- text, or a dict for its JSON: said in the dialect of the route that was called, streamed if that was asked for;
- `Says(...)`: the same with tool calls, another ending, or a stream that breaks;
- `Raw(...)`: exactly these bytes;
- a function of the `Seen` request (it may be async) that gives one of those.
"""

import asyncio
import inspect
import json

import attrs
from aiohttp import web

ACCESS_TOKEN = "ya29.test-token"
KEY = "sk-test-0123456789"
DROP = object()
"""Among the chunks of a Raw: the connection is cut here."""


@attrs.frozen
class Seen:
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.body.decode()


@attrs.frozen
class Raw:
    body: object = b""
    """JSON, text or bytes."""
    status: int = 200
    headers: dict = attrs.Factory(dict)
    chunks: list | None = None
    """In place of the body: text or bytes, each written alone; an asyncio.Event to wait for; or DROP."""


@attrs.frozen
class Says:
    text: object = ""
    tool_calls: tuple = ()
    """Pairs of a name and its arguments."""
    truncated: bool = False
    cut: bool = False
    """The stream stops after the text, with no closing signal."""
    model: str | None = None
    tokens: tuple = (100, 20)
    piece_chars: int = 7


def error(status, code="error", message="It failed.", headers=None):
    return Raw({"error": {"type": code, "code": code, "message": message}}, status, headers or {})


def event(data):
    return f"data: {data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)}\n\n"


class Upstream:
    def __init__(self, *answers, models=()):
        self.answers = list(answers)
        self.models = list(models)
        """What a GET lists."""
        self.requests = []
        """The POSTs, but for those that ask for an access token."""
        self.token_requests = []

    async def __aenter__(self):
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def settings(self, *providers):
        """For any of `openai`, `gemini`, `anthropic` and `deepl`."""
        chosen = {}
        for name in providers:
            chosen |= {f"{name}_api_key": KEY, f"{name}_base_url": self.url + ("/v1" if name == "openai" else "")}
        return chosen

    def environment(self, *providers):
        return {f"MELMASTOON_{name.upper()}": value for name, value in self.settings(*providers).items()}

    def google_settings(self, folder):
        """For Vertex and Google Speech, with a service account that this server vouches for."""
        from cryptography.hazmat.primitives import serialization as forms
        from cryptography.hazmat.primitives.asymmetric import rsa

        self.google_key = rsa.generate_private_key(65537, 2048)
        pem = self.google_key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        account = {"type": "service_account", "project_id": "hotel", "client_email": "ai@hotel.test"}
        file = folder / "service-account.json"
        file.write_text(json.dumps({**account, "private_key": pem.decode(), "token_uri": f"{self.url}/token"}))
        return {
            "google_credentials": file,
            "vertex_location": "eu",
            "vertex_base_url": self.url,
            "google_speech_location": "europe-west4",
            "google_speech_base_url": self.url,
        }

    async def _handle(self, request):
        seen = Seen(request.path, dict(request.query), request.headers, await request.content.read())
        if seen.path == "/token":
            self.token_requests.append(seen)
            return web.json_response({"access_token": ACCESS_TOKEN, "expires_in": 3600})
        if request.method == "GET":
            if isinstance(self.models, Raw):
                return await _send(request, self.models)
            ids = self.models
            return web.json_response(
                {"data": [{"id": i} for i in ids], "models": [{"name": f"models/{i}"} for i in ids]}
            )
        self.requests.append(seen)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if callable(answer):
            answer = answer(seen)
        if inspect.isawaitable(answer):
            answer = await answer
        if not isinstance(answer, Raw):
            answer = _in_dialect(seen, answer if isinstance(answer, Says) else Says(answer))
        return await _send(request, answer)


async def _send(request, raw):
    if raw.chunks is None:
        body = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        return web.Response(body=body, status=raw.status, headers={"content-type": "application/json", **raw.headers})
    response = web.StreamResponse(status=raw.status, headers={"content-type": "text/event-stream", **raw.headers})
    await response.prepare(request)
    for chunk in raw.chunks:
        if chunk is DROP:
            request.transport.close()
            break
        if isinstance(chunk, asyncio.Event):
            await chunk.wait()
        else:
            await response.write(chunk.encode() if isinstance(chunk, str) else chunk)
            await asyncio.sleep(0)
    return response


def _in_dialect(seen, says):
    text = says.text if isinstance(says.text, str) else json.dumps(says.text, ensure_ascii=False)
    if seen.path.endswith("/translate"):
        return Raw({"translations": [{"detected_source_language": "EN", "text": text}]})
    if seen.path.endswith(":recognize"):
        result = {"alternatives": [{"transcript": text}], "resultEndOffset": "1s", "languageCode": "en"}
        return Raw({"results": [result], "metadata": {"totalBilledDuration": "1s"}})
    pieces = [text[at : at + says.piece_chars] for at in range(0, len(text), says.piece_chars)]
    dialect = (
        _openai if seen.path.endswith("/completions") else _anthropic if seen.path.endswith("/messages") else _gemini
    )
    model = says.model or seen.json.get("model") or seen.path.rpartition("/")[2].partition(":")[0]
    whole, opening, closing = dialect(says, text, pieces, model)
    if seen.json.get("stream") or seen.query.get("alt") == "sse":
        return Raw(chunks=[event(each) for each in (opening if says.cut else opening + closing)])
    return Raw(whole)


def _openai(says, text, pieces, model):
    calls = [
        {"index": n, "id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(says.tool_calls)
    ]
    finish = "length" if says.truncated else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": says.tokens[0], "completion_tokens": says.tokens[1]}
    message = {"role": "assistant", "content": text, "tool_calls": calls}

    def chunk(delta, finish=None):
        return {"model": model, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    return (
        {"model": model, "choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage},
        [chunk({"content": piece}) for piece in pieces],
        [chunk({"tool_calls": calls}, finish), {"model": model, "choices": [], "usage": usage}, "[DONE]"],
    )


def _anthropic(says, text, pieces, model):
    calls = [
        {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(says.tool_calls)
    ]
    stop = "max_tokens" if says.truncated else "tool_use" if calls else "end_turn"
    usage = {"input_tokens": says.tokens[0], "output_tokens": says.tokens[1]}
    message = {"type": "message", "model": model, "content": [], "usage": {**usage, "output_tokens": 1}}

    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    closing = []
    for index, call in enumerate(calls, 1):
        closing.append({"type": "content_block_start", "index": index, "content_block": {**call, "input": {}}})
        closing.append(delta(index, type="input_json_delta", partial_json=json.dumps(call["input"])))
    return (
        {**message, "content": [{"type": "text", "text": text}, *calls], "stop_reason": stop, "usage": usage},
        [{"type": "message_start", "message": message}, *(delta(0, type="text_delta", text=each) for each in pieces)],
        [*closing, {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}, {"type": "message_stop"}],
    )


def _gemini(says, text, pieces, model):
    calls = [
        {"functionCall": {"name": name, "args": given}, "thoughtSignature": "c2ln+/8="}
        for name, given in says.tool_calls
    ]

    def last(parts):
        candidate = {"content": {"parts": parts}, "finishReason": "MAX_TOKENS" if says.truncated else "STOP"}
        usage = {"promptTokenCount": says.tokens[0], "candidatesTokenCount": says.tokens[1]}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}

    opening = [{"candidates": [{"content": {"parts": [{"text": piece}]}}]} for piece in pieces]
    return last([{"text": text}, *calls]), opening, [last(calls)]
