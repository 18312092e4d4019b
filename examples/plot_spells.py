#!/usr/bin/python3
"""Reads an airport's spells of long delays into pandas, prints them, and plots them on its daily delays."""
import argparse
from typing import Any

import pandas  # type: ignore[import]
import psycopg
from matplotlib.figure import Figure  # type: ignore[import]

SERIES = "SELECT day, minutes FROM daily_delays WHERE origin = %s ORDER BY day"

# psycopg binds each %s, and acer hands them on as $1, $2 and $3. A string comes without a type: cast it.
SPELLS = """
SELECT * FROM acer.query($$
    SELECT * FROM (SELECT * FROM daily_delays WHERE origin = $1) AS series MATCH_RECOGNIZE (
        ORDER BY day
        MEASURES FIRST(day) AS first_day, LAST(day) AS last_day, max(minutes) AS worst
        PATTERN (BAD{$2,})
        DEFINE BAD AS minutes >= $3)
$$, %s::text, %s, %s) AS m(first_day date, last_day date, worst float8)
ORDER BY first_day
"""


def read_frame(connection: psycopg.Connection[Any], query: str, *parameters: object) -> pandas.DataFrame:
    cursor = connection.execute(query, parameters)
    return pandas.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description or []])


def plot(series: pandas.DataFrame, spells: pandas.DataFrame, title: str) -> Figure:
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(series.day, series.minutes, color="gray", linewidth=1)
    for number, spell in enumerate(spells.itertuples()):
        days = series[series.day.between(spell.first_day, spell.last_day)]
        axes.plot(days.day, days.minutes, "o-", color="crimson", gid=f"spell-{number}")
    axes.set(title=title, ylabel="mean delay, minutes")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--origin", choices=["EWR", "JFK", "LGA"], default="EWR")
    parser.add_argument("--days", type=int, default=2, help="the least length of a spell")
    parser.add_argument("--minutes", type=float, default=15, help="the least mean delay on each of its days")
    parser.add_argument("--output", default="spells.png", help="the plot's file")
    options = parser.parse_args()
    with psycopg.connect() as connection:
        series = read_frame(connection, SERIES, options.origin)
        spells = read_frame(connection, SPELLS, options.origin, options.days, options.minutes)
    print(spells.to_csv(index=False, float_format="%.1f"), end="")
    title = f"{options.origin}: {options.days} or more days in a row at {options.minutes:g} minutes or more"
    plot(series, spells, title).savefig(options.output)


if __name__ == "__main__":
    main()
