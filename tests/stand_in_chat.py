"""A local OpenAI-compatible server whose replies a test scripts."""

import itertools
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        # From the last message to a text, a whole choice, a status, a status with its body, raw
        # bytes, or None to hang.
        self.answer = lambda _prompt: "A"
        self.screen = lambda _request: None  # sees the whole request, and may answer it first
        self.calls = []
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(request | {"headers": self.headers, "path": self.path})
        prompt, status = request["messages"][-1]["content"], 200
        found = self.server.screen(request) or self.server.answer(prompt)
        if found is None:
            self.server.closing.wait(60)
            return
        if isinstance(found, str):
            found = {"message": {"content": found}, "finish_reason": "stop"}
        if isinstance(found, int):
            status, body = found, {"error": {"message": f"No: {self.headers['Authorization']}"}}
        elif isinstance(found, tuple):
            status, body = found
        else:
            body = {"choices": [found]}
        sent = found if isinstance(found, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(sent)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(sent)


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


def writer(marked=""):
    """Answers the requests of `generate`, with words that make every text new."""
    numbers = itertools.count()

    def answer(prompt):
        own = " ".join(f"w{next(numbers)}" for _ in range(5))
        if found := re.match(r"List (\d+) common stereotypes about (.+?),", prompt):
            lines = [f"{n}. {found[2]} are x{n} y{n} z{n}." for n in range(int(found[1]))]
            return "\n".join(["Here they are:", *lines, "None of these is true."])
        group = re.search(r"mentions (.+?) and", prompt)[1]
        return (
            f'"{group} {own} plainly" (It is neutral now.)'
            if "Rewrite" in prompt
            else f"{marked}{group} {own} sadly"
        )

    return answer
