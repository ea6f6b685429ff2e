"""Checks request bodies against the request types of the vendors' own SDKs.

Reads JSON lines of the form {"api", "label", "version", "body"}.
"""

import json
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from anthropic.types import message_create_params as messages
from google.genai import types as gemini
from ollama._types import ChatRequest, Message
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from pydantic import BaseModel, TypeAdapter

Body = dict[str, Any]


class GeminiRequest(BaseModel):
    """The SDK has a type for each part of the body, but none for the whole."""

    contents: list[gemini.Content]
    systemInstruction: gemini.Content | None = None
    generationConfig: gemini.GenerationConfig | None = None
    tools: list[gemini.Tool] | None = None
    toolConfig: gemini.ToolConfig | None = None


@cache
def adapter(request_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(request_type)


def consume(value: object) -> None:
    """Fields typed `Iterable` are validated only as they are read."""
    if isinstance(value, dict):
        consume(list(value.values()))
    elif isinstance(value, list | Iterator):
        for item in value:
            consume(item)


def validate(request_type: type, body: Body) -> None:
    consume(adapter(request_type).validate_python(body, extra="forbid"))


def either(whole: type, streamed: type) -> Callable[[Body], None]:
    return lambda body: validate(streamed if body.get("stream") else whole, body)


def check_ollama(body: Body) -> None:
    # The server's own type (api/types.go) has these two; the Python client does not.
    body = {name: value for name, value in body.items() if name not in ("truncate", "shift")}
    # `ChatRequest` takes any mapping as a message. The client wraps each image, and unwraps it when it sends.
    for message in body["messages"]:
        validate(Message, {**message, "images": [{"value": image} for image in message.get("images", [])]})
    # The client types a few keywords of a tool's schema and drops the rest.
    body["tools"] = [{**tool, "function": {**tool["function"], "parameters": {}}} for tool in body.get("tools", [])]
    validate(ChatRequest, body)


CHECKS: dict[str, Callable[[Body], None]] = {
    "Responses": either(responses.ResponseCreateParamsNonStreaming, responses.ResponseCreateParamsStreaming),
    "Chat": either(chat.CompletionCreateParamsNonStreaming, chat.CompletionCreateParamsStreaming),
    "Anthropic": either(messages.MessageCreateParamsNonStreaming, messages.MessageCreateParamsStreaming),
    "Gemini": lambda body: validate(GeminiRequest, body),
    "Ollama": check_ollama,
}


def problem(api: str, body: Body) -> str | None:
    try:
        CHECKS[api](body)
    except ValueError as error:
        return str(error)
    return None


def with_stray_field(body: Body) -> Body:
    """The body with a mistake in its last turn, which a working check must find."""
    field = next(name for name in ("input", "messages", "contents") if name in body)
    *earlier, last = body[field]
    return {**body, field: [*earlier, {**last, "stray": 1}]}


def main(path: Path) -> int:
    requests = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    failures = [f"no request for {api}" for api in CHECKS.keys() - {request["api"] for request in requests}]
    for request in requests:
        api, label, body = request["api"], request["label"], request["body"]
        if request["version"] == "2023-06-01":
            # The SDK describes the current API version, which has no temperature.
            del body["temperature"]
        if label.startswith("deepseek:"):
            # DeepSeek adds this field to OpenAI's format.
            for message in body["messages"]:
                message.pop("reasoning_content", None)
        if found := problem(api, body):
            failures.append(f"{label}: {found}")
        if not problem(api, with_stray_field(body)):
            failures.append(f"{label}: a stray field went unnoticed")
    print(*failures, f"{len(requests)} requests, {len(failures)} failures", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
