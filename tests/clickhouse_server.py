"""A stand-in for ClickHouse's HTTP interface on the loopback address, so that real clients can query chdb."""

import base64
import contextlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PASSWORD = "t0p/s3cret"
# Each user's profile
USERS = {"analyst": {}, "reader": {"readonly": "2"}, "locked": {"readonly": "1"}}
NOT_SETTINGS = {"client_protocol_version", "query_id", "session_id", "wait_end_of_query"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        query = self.rfile.read(int(self.headers["Content-Length"])).decode()
        try:
            status, body = 200, self.answer(query, dict(parse_qsl(urlsplit(self.path).query)))
        except Exception as error:
            status, body = 500, f"{error} (version 0.0 (stand-in))\n".encode()
        self.send_response(status)
        if status != 200 and (code := re.match(rb"Code: (\d+)", body)):
            self.send_header("X-ClickHouse-Exception-Code", code[1].decode())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self, query, parameters):
        user, _, password = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")
        if user not in USERS or password != PASSWORD:
            raise PermissionError(f"Code: 516. DB::Exception: {user}: Authentication failed. (AUTHENTICATION_FAILED)")
        query = parameters.pop("query", "") + query
        with contextlib.closing(self.server.database.connect()) as con:
            con.query(f"USE `{parameters.pop('database', 'default')}`")
            for name, value in [*USERS[user].items(), *parameters.items()]:
                if name not in NOT_SETTINGS:
                    con.query(f"SET {name} = '{value}'")
            return con.query(query, "TabSeparated").bytes() or b""

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    """The server. Its `database.connect()` reaches the same tables without HTTP."""
    from chdb.state.sqlitelike import Database

    with contextlib.closing(Database(":memory:")) as database, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.database = database
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
