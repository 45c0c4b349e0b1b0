"""A mock model that a test speaks for, in the APIs of Anthropic, OpenAI and Google.

A prompt holds a conversation's name. Each request of that conversation waits until the test gives its reply.
"""

import itertools
import json
import queue
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NUMBERS = itertools.count(1)


@dataclass
class ToolCall:
    name: str
    arguments: dict | str
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{next(NUMBERS)}")
    # What the model says before the call.
    remark: str = ""


@dataclass
class UsageLimit:
    """A 429, in the form that a host's own vendor gives it."""

    body: dict
    headers: dict = field(default_factory=dict)
    # It holds only for the API whose path has this.
    path: str = ""


def texts(value):
    """Every string in a request, but for what the model itself has said."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        is_reply = value.get("role") in ("assistant", "model") or str(value.get("type")).endswith("_call")
        yield from texts([] if is_reply else list(value.values()))


class Conversation:
    def __init__(self):
        self.name = f"conversation-{next(NUMBERS)}-"
        self.requests, self.replies = queue.Queue(), queue.Queue()
        self.seen = Counter()
        self.last_request = None
        # Once it is hit, it answers every request.
        self.limit = None

    def read(self, seconds):
        """Waits for the next request, and returns the text that is new in it."""
        self.last_request = self.requests.get(timeout=seconds)
        before, self.seen = self.seen, Counter(texts(self.last_request))
        return "\n".join((self.seen - before).elements())


def remark_of(reply):
    return reply.remark if isinstance(reply, ToolCall) else ""


def anthropic(reply):
    if isinstance(reply, ToolCall):
        block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    start = {"id": f"msg_{next(NUMBERS)}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": start | {"model": "mock"}}
    blocks = [(block, delta)]
    if remark_of(reply):
        blocks.insert(0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.remark}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(reply):
    if remark_of(reply):
        yield next(openai_responses(reply.remark))
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        item = {"call_id": reply.id, "name": reply.name} | ({"namespace": reply.namespace} if reply.namespace else {})
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{next(NUMBERS)}"}}


def openai_chat(reply):
    if remark_of(reply):
        yield {"choices": [{"index": 0, "delta": {"content": reply.remark}}]}
    if isinstance(reply, ToolCall):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta, reason = {"tool_calls": [{"index": 0, "id": reply.id, "function": function}]}, "tool_calls"
    else:
        delta, reason = {"content": reply}, "stop"
    yield {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def google(reply):
    is_call = isinstance(reply, ToolCall)
    part = (
        {"functionCall": {"id": reply.id, "name": reply.name, "args": reply.arguments}} if is_call else {"text": reply}
    )
    parts = [{"text": reply.remark}, part] if remark_of(reply) else [part]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


STREAMS = {
    "/v1/messages": anthropic,
    "/v1/responses": openai_responses,
    "/v1/chat/completions": openai_chat,
    ":streamGenerateContent": google,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        stream = next((stream for end, stream in STREAMS.items() if self.path.split("?")[0].endswith(end)), None)
        if not stream:
            return self.send_error(404)
        reply = self.server.reply_to(request, self.path)
        if isinstance(reply, UsageLimit):
            return self.refuse(reply)
        events = stream(reply)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def refuse(self, limit):
        body = json.dumps(limit.body).encode()
        self.send_response(429)
        for name, value in {"content-type": "application/json", "content-length": len(body), **limit.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.conversations = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def conversation(self):
        new = Conversation()
        self.conversations[new.name] = new
        return new

    def reply_to(self, request, path):
        turns = next(request[key] for key in ("messages", "input", "contents") if key in request)
        names = re.findall(r"conversation-\d+-", " ".join(texts(turns)))
        # A request with no tools is the host's own, as for a title.
        has_tools = request.get("tools") or "additional_tools" in texts(turns)
        if not names or not has_tools or "thread_title" in json.dumps(request):
            return "ok"
        # A resume may quote the prompt of an earlier conversation.
        conversation = self.conversations[max(names, key=lambda name: int(name.split("-")[1]))]
        if conversation.limit and conversation.limit.path in path:
            return conversation.limit
        conversation.requests.put(request)
        reply = conversation.replies.get()
        if isinstance(reply, UsageLimit):
            conversation.limit = reply
        return reply

    def handle_error(self, *_):
        """Tests kill hosts in the middle of a request."""
