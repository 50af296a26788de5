"""A throwaway PostgreSQL database, reached through psql."""

import io
import json
import shutil
import subprocess
import uuid
from urllib.parse import urlsplit

from ways_in import absent, need

import sqlmetrics as sm


class Database:
    """A database of its own, whose owner is no superuser, with a role that may only read."""

    def __init__(self, admin, url):
        if not shutil.which("psql"):
            absent("psql is not installed")
        self.admin, self.name, self.parts = admin, f"d{uuid.uuid4().hex}", urlsplit(url)
        for role in "owner", "reader":
            admin.execute(f"CREATE ROLE {self.name}_{role} LOGIN PASSWORD 'tests'")
        admin.execute(f"ALTER ROLE {self.name}_reader SET default_transaction_read_only = on")
        admin.execute(f"CREATE DATABASE {self.name} OWNER {self.name}_owner")
        self.con = need("psycopg").connect(self.url("owner"), autocommit=True)
        self.con.execute(f"REVOKE TEMP ON DATABASE {self.name} FROM PUBLIC")
        self.con.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {self.name}_reader")

    def url(self, role):
        host = self.parts.netloc.rpartition("@")[2]
        return self.parts._replace(netloc=f"{self.name}_{role}:tests@{host}", path=f"/{self.name}").geturl()

    def psql(self, sql, role="reader", stop=True, form="-At"):
        words = ["psql", "-Xq", form, f"-vON_ERROR_STOP={int(stop)}", "-vSHOW_CONTEXT=never", self.url(role)]
        done = subprocess.run(words, input=sql, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise sm.Error(done.stderr.partition("ERROR:  ")[2].strip() or done.stderr)
        return done.stdout.strip()

    def rows(self, call, role="reader", before=""):
        lines = self.psql(f"{before}; SELECT to_json(r) FROM sqlmetrics.{call} AS r", role)
        return [json.loads(line) for line in io.StringIO(lines)]

    def close(self):
        self.con.close()
        self.admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
        self.admin.execute(f"DROP ROLE {self.name}_owner, {self.name}_reader")
