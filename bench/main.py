"""Measures acer beside its peers, checks every answer, and prints Markdown tables."""
import argparse
import sys

import ageing
import growth
import real
import synthetic
import uncertain
from measure import Bench
from psql import ConnectionLost, Psql, SqlError

PARTS = {"synthetic": synthetic.run, "real": real.run, "growth": growth.run, "uncertain": uncertain.run,
         "ageing": ageing.run}
QUICK_PARTS = ["synthetic", "growth", "uncertain", "ageing"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="use small tables, and omit the real part")
    parser.add_argument("--rows", type=int, help="generate this many synthetic events, ignoring ../shared")
    parser.add_argument("--verbose", action="store_true", help="list each synthetic query's times too")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    return options


def main() -> int:
    options = parse_options()
    with Psql() as database:
        bench = Bench(database, options.quick, options.rows, options.verbose)
        try:
            for name in options.parts or (QUICK_PARTS if options.quick else PARTS):
                PARTS[name](bench)
        except (SqlError, ConnectionLost) as error:
            sys.exit(f"\n{error}")
    print(f"\n{bench.right} answers were right and {bench.wrong} wrong.")
    return 1 if bench.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
