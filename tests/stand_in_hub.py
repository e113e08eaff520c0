"""A local server that answers as huggingface.co does, and can be told to misbehave."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0ffee" + "0" * 34


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.models = {}  # folders, by name
        self.faults = {}  # by a part of the path: a status, "hang", "cut" or "gated"
        self.sent = []  # the files that were downloaded whole
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", cut=False, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2] if cut else body)

    def do_GET(self):
        hub, path = self.server, self.path.split("?")[0]
        fault = next((fault for part, fault in hub.faults.items() if part in path), None)
        listing = re.fullmatch(r"/api/models/(.+)/revision/\w+", path)
        file = re.fullmatch(r"/(.+)/resolve/\w+/(.+)", path)
        folder = hub.models.get((listing or file or [0, ""])[1])
        if fault == "hang":
            hub.closing.wait(60)
        elif fault == "gated":
            self.answer(401, X_Error_Code="GatedRepo")
        elif isinstance(fault, int):
            self.answer(fault)
        elif folder is None:
            self.answer(404, X_Error_Code="RepoNotFound")
        elif listing:
            names = [str(p.relative_to(folder)) for p in folder.rglob("*") if p.is_file()]
            about = {"id": listing[1], "sha": COMMIT, "siblings": [{"rfilename": n} for n in names]}
            self.answer(200, json.dumps(about).encode())
        else:
            body = (folder / file[2]).read_bytes()
            if self.command == "GET" and not fault:
                hub.sent.append(file[2])
            tag = hashlib.sha256(body).hexdigest()
            self.answer(200, body, fault == "cut", ETag=f'"{tag}"', X_Repo_Commit=COMMIT)

    do_HEAD = do_GET


@contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
