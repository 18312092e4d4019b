"""Questions about the real tables of ../shared/data, against joins on the B-trees that come with them."""
from statistics import geometric_mean

from measure import NO_ACER_INDEX, SHARED, Bench, read_json_lines, through_acer
from race import mean, race, race_table

# PostgreSQL plans this one's join so badly that beating it would prove nothing.
UNTIMED = {"real_robbery_then_any_battery_then_any_vehicle_theft_nearby"}


def run(bench: Bench) -> None:
    questions = SHARED / "cases" / "real.jsonl"
    if bench.quick or not questions.exists():
        bench.skip("the real questions", "they need ../shared and a full run")
        return
    cases = read_json_lines(questions)
    bench.run_script(SHARED / "data" / "load.sql")
    for index in dict.fromkeys(case["index"] for case in cases):
        bench.database.run(index)

    results = {}
    for case in cases:
        name = case["name"].removeprefix("real_").replace("_", " ")
        if case["name"] in UNTIMED:
            bench.check(name, through_acer(case["query"]), case["rows"])
        else:
            results[name] = race(bench, name, case["query"], case["join"], case["rows"])
            results[name]["acer, no index"] = bench.time(f"{name}, no index", through_acer(case["query"]),
                                                         case["rows"], NO_ACER_INDEX)
    ratios = [times["joins"] / times["acer"] for times in results.values()]
    bench.result.figures |= {"real": geometric_mean(ratios), "real, worst": min(ratios)}
    bench.report(race_table("Real questions", "question",
                            results | {"geometric mean": mean(results.values())}))
