"""Runs under the Python that has DuckDB. Each line in is a statement; each line out, its rows and time."""
import json
import sys
import time

import duckdb  # type: ignore[import]


def main() -> None:
    connection = duckdb.connect(sys.argv[1], config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for statement in sys.stdin:
        start = time.perf_counter()
        rows = connection.execute(statement).fetchall()
        milliseconds = (time.perf_counter() - start) * 1000
        names = [column[0] for column in connection.description or []]
        print(json.dumps([[dict(zip(names, row)) for row in rows], milliseconds]), flush=True)


if __name__ == "__main__":
    main()
