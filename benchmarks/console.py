"""A case page and a chart search, against a DuckDB query for the same rows."""

import json
import re
import subprocess
import time
from collections.abc import Callable
from functools import partial
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from broker import free_port
from measure import STREAMAUDIT, Bench, Run, agree, run

_PASSWORD = "only for this benchmark"


def against_queries(bench: Bench) -> None:
    import duckdb

    bench.replay(bench.input("events.jsonl", 8_000_000)[0])
    state, address = bench.folder / "state", f"127.0.0.1:{free_port()}"
    add = [*STREAMAUDIT, "account", "add", "timer", "--role", "officer", "--state", str(state)]
    subprocess.run(add, input=_PASSWORD, text=True, check=True, capture_output=True)
    drawn = run([*STREAMAUDIT, "export", "inspections", "--state", state]).output.splitlines()
    case, engine = json.loads(drawn[len(drawn) // 2]), duckdb.connect()
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def fetch(path: str, **form: str) -> str:
        with browser.open(f"http://{address}{path}", urlencode(form).encode() or None) as page:
            return str(page.read().decode())

    def query(*statements: str) -> str:
        return str([len(engine.sql(statement).to_arrow_table()) for statement in statements][0])  # noqa: RUF015

    def token(page: str) -> str:
        return str(re.findall(r'name="csrf" value="([^"]+)"', page)[0])

    def timed(work: Callable[[], str]) -> Run:
        runs = []
        for _ in range(7):
            start, output = time.perf_counter(), work()
            runs.append(Run(time.perf_counter() - start, output=output))
        return sorted(runs, key=lambda each: each.seconds)[3]

    command = [*STREAMAUDIT, "console", "--state", str(state), "--listen", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            server.stdout.readline()
            csrf = token(
                fetch("/login", csrf=token(fetch("/login")), name="timer", password=_PASSWORD)
            )
            chart = f"FROM '{state}/archive/events/*/*.parquet' WHERE patient = '{case['patient']}'"
            one_day = chart.replace("events/*", f"events/{case['cycle'][:10]}*")
            rows = f"{one_day} AND user = '{case['user']}'"
            people = f"""FROM read_parquet('{state}/archive/directory/*.parquet',
                union_by_name = true) WHERE id IN ('{case["user"]}', '{case["patient"]}')"""
            page = partial(fetch, f"/cases/{case['id']}")
            _, theirs = bench.compare(
                "a case page", partial(timed, page), partial(timed, partial(query, rows, people))
            )
            agree(case["event_count"], int(theirs.output))
            search = partial(fetch, "/search", csrf=csrf, patient=case["patient"])
            ours, theirs = bench.compare(
                "a chart search", partial(timed, search), partial(timed, partial(query, chart))
            )
            agree(re.findall(r"Events: ([\d,]+)", ours.output), [f"{int(theirs.output):,}"])
        finally:
            server.terminate()
