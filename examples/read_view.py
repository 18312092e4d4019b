#!/usr/bin/python3
"""Reads a view as a BI tool does, knowing nothing of acer: it asks the catalog, then writes a SELECT."""
import argparse
import sys

import psycopg
from psycopg import sql

COLUMNS = """
SELECT column_name, data_type
FROM information_schema.views JOIN information_schema.columns USING (table_schema, table_name)
WHERE table_schema = current_schema AND table_name = %s
ORDER BY ordinal_position
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("view")
    view = parser.parse_args().view
    with psycopg.connect() as connection:
        connection.read_only = True
        types = {name: data_type for name, data_type in connection.execute(COLUMNS, [view])}
        if not types:
            sys.exit(f"there is no view {view} that you may read")
        print(*(f"{name} {data_type}" for name, data_type in types.items()), sep=",")
        query = sql.SQL("SELECT {columns} FROM {view} ORDER BY {columns} LIMIT 1000").format(
            columns=sql.SQL(", ").join(map(sql.Identifier, types)), view=sql.Identifier(view))
        for row in connection.execute(query):
            print(*row, sep=",")


if __name__ == "__main__":
    main()
