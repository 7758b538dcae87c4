"""Just enough of the Hugging Face Hub, on 127.0.0.1, to create a repository, commit to it and download from it."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "a" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def fails(self):
        """As `server.fault` says: by a status, or by dropping the connection."""
        if self.server.fault == "drop":
            self.close_connection = True
        elif self.server.fault:
            self.reply({"error": "refused"}, self.server.fault)
        return bool(self.server.fault)

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.fails():
            return
        path, repos = self.path.partition("?")[0], self.server.repos
        if (found := re.fullmatch(r"/([^/]+/[^/]+)/resolve/[^/]+/(.+)", path)) and found[2] in repos.get(found[1], {}):
            content = repos[found[1]][found[2]]
            self.reply(content, headers={"ETag": f'"{hashlib.sha1(content).hexdigest()}"'})
        elif (found := re.fullmatch(r"/api/models/([^/]+/[^/]+)/tree/[^/]+", path)) and found[1] in repos:
            files = repos[found[1]].items()
            self.reply(
                [
                    {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                    for name, data in files
                ]
            )
        elif (found := re.fullmatch(r"/api/models/([^/]+/[^/]+)(/revision/.+)?", path)) and found[1] in repos:
            self.reply({"id": found[1], "sha": COMMIT, "siblings": [{"rfilename": name} for name in repos[found[1]]]})
        else:
            self.reply({}, 404, {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.fails():
            return
        if self.path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request['organization']}/{request['name']}"
            self.server.repos.setdefault(repo, {})
            self.server.created.append(request)
            self.reply({"url": f"{self.server.url}/{repo}"})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.reply(
                {"files": [{"path": file["path"], "uploadMode": "regular", "shouldIgnore": False} for file in files]}
            )
        elif found := re.match(r"/api/models/(.+)/commit/", self.path):
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.server.repos[found[1]][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            self.reply({"commitUrl": f"{self.server.url}/{found[1]}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.reply({})  # the check of a model card's metadata


@contextmanager
def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repos, server.created, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        server.asked, server.fault = [], None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
