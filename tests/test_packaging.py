"""A built wheel runs away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_the_wheel_carries_the_queries(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site" / "sqlmetrics" / "queries" / "duckdb_macros.sql").exists()
    fixed_sql = "sqlmetrics/postgres_functions/sql"
    assert sorted(os.listdir(tmp_path / "site" / fixed_sql)) == sorted(os.listdir(ROOT / fixed_sql))
    (tmp_path / "a.csv").write_text("s,bad\n1,0\n2,1\n3,0\n4,1\n")

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "from sqlmetrics.rendering.templates import MACROS; print(MACROS)").startswith(
        str(tmp_path / "site")
    )
    assert (
        json.loads(run("-m", "sqlmetrics", "auc", "a.csv", "--score=s", "--label=bad", "--format=json"))[0]["auc"]
        == 0.75
    )
    run("-m", "sqlmetrics", "report", "a.csv", "--score=s", "--label=bad", "--output=a.html")
    assert "<svg" in (tmp_path / "a.html").read_text("utf-8")
