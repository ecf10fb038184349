"""A web server of the test's own, on loopback."""

import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, self.path.partition("?")[0]
        site.asked.append(self.path)
        status, headers, body = site.pages.get(path, (404, {}, b""))
        if site.failures[path]:
            site.failures[path] -= 1
            status, body = 503, b""
        elif part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            status, body = 206, body[int(part[1]) : int(part[2]) + 1]
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        if path.endswith("/endless"):
            self.rfile.read(1)  # until the client hangs up
            site.hung_up.set()

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.failures, self.asked, self.hung_up = {}, Counter(), [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def link(self, path, host="127.0.0.1"):
        return {"url": f"http://{host}:{self.server_port}{path}"}

    def put(self, path, content):
        self.pages[path] = (200, {}, content.encode() if isinstance(content, str) else content)
        return self.link(path)
