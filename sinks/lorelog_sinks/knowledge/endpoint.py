"""An OpenAI-compatible chat endpoint."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

import httpx
import msgspec

from lorelog_schemas.errors import Halt, Rejected, Unavailable
from lorelog_schemas.jsontext import parse_json
from lorelog_schemas.knowledge.extraction import Findings, prompt, read_reply, reply_schema
from lorelog_schemas.knowledge.settings import ExtractionSettings

_MOST_BYTES = 4 << 20
_LONGEST_WAIT = 3600
_ABOUT_THE_REQUEST = (400, 413, 422)


class Busy(Unavailable):
    """The endpoint is at fault, and not these messages."""

    def __init__(self, problem: str, seconds: float = 0) -> None:
        super().__init__(problem)
        self.seconds = seconds  # for how long it asks to be left alone


class _Message(msgspec.Struct):
    content: Any = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class Endpoint:
    def __init__(self, options: ExtractionSettings) -> None:
        if not options.extraction_url.startswith(("http://", "https://")):
            raise Halt("LORELOG_EXTRACTION_URL must begin with http:// or https://.")
        if not options.extraction_model:
            raise Halt("LORELOG_EXTRACTION_URL is set, so LORELOG_EXTRACTION_MODEL must name a model.")
        try:
            self._extra = msgspec.json.decode(options.extraction_options, type=dict[str, Any])
        except msgspec.DecodeError as error:
            raise Halt(f"LORELOG_EXTRACTION_OPTIONS must be a JSON object: {error}") from None
        self._model, self._timeout = options.extraction_model, options.extraction_timeout
        key = {"Authorization": f"Bearer {options.extraction_api_key}"} if options.extraction_api_key else {}
        self._http = httpx.AsyncClient(base_url=options.extraction_url, headers=key, timeout=None)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def extract(self, texts: Sequence[str], categories: Sequence[str]) -> list[Findings]:
        """One attempt. Raises `Busy` or `Rejected`, whose messages repeat nothing of the request or the reply."""
        try:
            async with asyncio.timeout(self._timeout):
                raw = await self._post(self._request(texts, categories))
        except TimeoutError:
            raise Busy(f"the endpoint gave no answer in {self._timeout:g} s") from None
        except httpx.HTTPError as error:
            raise Busy(f"the endpoint cannot be reached ({type(error).__name__})") from None
        try:
            choice = msgspec.convert(parse_json(raw), _Completion).choices[0]
        except (Rejected, msgspec.ValidationError):
            raise Rejected("the reply is not a chat completion") from None
        if choice.finish_reason == "length":
            raise Rejected("the reply was cut off at its token limit")
        if not isinstance(choice.message.content, str):
            raise Rejected("the reply has no content")
        return read_reply(choice.message.content, texts)

    def _request(self, texts: Sequence[str], categories: Sequence[str]) -> dict[str, Any]:
        schema = {"name": "findings", "strict": True, "schema": reply_schema(len(texts))}
        body = {"model": self._model, "messages": prompt(texts, categories), "temperature": 0, "max_tokens": 2000}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in (body | self._extra).items() if value is not None}

    async def _post(self, body: dict[str, Any]) -> bytes:
        async with self._http.stream("POST", "chat/completions", json=body) as response:
            if (status := response.status_code) in _ABOUT_THE_REQUEST:
                raise Rejected(f"the endpoint answered {status}")
            if status != 200:
                asked = response.headers.get("Retry-After", "")
                raise Busy(
                    f"the endpoint answered {status}", min(float(asked), _LONGEST_WAIT) if asked.isdecimal() else 0
                )
            raw = bytearray()
            async for chunk in response.aiter_bytes():
                raw += chunk
                if len(raw) > _MOST_BYTES:
                    raise Rejected("the reply is too large")
            return bytes(raw)
