#!/usr/bin/python3
"""Prints acer's alerts as they come, from the server that the PG* variables name."""
import argparse
import json
from itertools import islice
from select import select
from typing import Any, Iterator, NamedTuple

import psycopg
from psycopg.rows import class_row


class Alert(NamedTuple):
    id: int
    event_type: str
    change: str
    event: dict[str, Any]
    probability: float


def follow(connection: psycopg.Connection[Any], last_id: int) -> Iterator[Alert]:
    """Yields each alert after last_id once. Ids are in commit order, so none can turn up behind it."""
    notifications: list[psycopg.Notify] = []
    connection.add_notify_handler(notifications.append)
    # Listen first and read second, or an alert could come between the two unheard.
    connection.execute("LISTEN acer")
    cursor = connection.cursor(row_factory=class_row(Alert))
    while True:
        notifications.clear()
        cursor.execute("SELECT id, event_type::text, change, event, probability FROM acer.alerts "
                       "WHERE id > %s ORDER BY id", [last_id])
        for alert in cursor.fetchall():
            yield alert
            last_id = alert.id
        # A notification only says that there is more to read. One may have come with the rows.
        if not notifications:
            select([connection], [], [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--after", type=int, default=0, metavar="ID", help="the last alert already seen")
    parser.add_argument("--count", type=int, help="stop after this many alerts")
    options = parser.parse_args()
    with psycopg.connect(autocommit=True) as connection:
        for alert in islice(follow(connection, options.after), options.count):
            print(f"{alert.id} {alert.change:9} {alert.event_type} {json.dumps(alert.event)} "
                  f"{alert.probability:g}", flush=True)


if __name__ == "__main__":
    main()
