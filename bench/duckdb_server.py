"""Runs under the Python that has DuckDB.

Each line in is a statement and its time limit; each line out, its rows and time. Past the limit, no rows.
"""
import json
import sys
import threading
import time

import duckdb  # type: ignore[import]


def main() -> None:
    connection = duckdb.connect(sys.argv[1], config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for statement, most_milliseconds in map(json.loads, sys.stdin):
        timer = threading.Timer(most_milliseconds / 1000, connection.interrupt)
        timer.start()
        start = time.perf_counter()
        try:
            rows = connection.execute(statement).fetchall()
        except duckdb.InterruptException:
            rows = []
        finally:
            milliseconds = (time.perf_counter() - start) * 1000
            timer.cancel()
            timer.join()
        names = [column[0] for column in connection.description or []] if rows else []
        print(json.dumps([[dict(zip(names, row)) for row in rows], milliseconds]), flush=True)


if __name__ == "__main__":
    main()
