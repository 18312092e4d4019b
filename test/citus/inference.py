"""Rules, probabilities and watches over tables that Citus manages."""
from coordinator import PAIRS, SPREAD
from psql import literal

ROUNDED = "round(probability::numeric, 9)"
RULES = {"paired": f"SELECT card, b, 0.9 AS probability FROM ({PAIRS}) AS p",
         "busy": "SELECT card FROM events JOIN cards USING (card) WHERE id < 200 "
                 "GROUP BY card HAVING count(*) > 6"}


def create_rule(coordinator, name, rule):
    coordinator.on_both(f"SELECT acer.create_rule(current_schema() || '{name}', '{name}', {literal(rule)})")


def load(coordinator, is_uncertain):
    coordinator.load()
    coordinator.on_both("DELETE FROM events WHERE id > 400")
    coordinator.add_table("cards", "card integer", "SELECT generate_series(0, 9)", is_reference=True)
    if is_uncertain:
        coordinator.on_both("ALTER TABLE events ADD probability float8")
        coordinator.on_both("UPDATE events SET probability = (1 + id % 9) / 10.0")
        coordinator.on_both("SELECT acer.declare_uncertain('events')")
    for name, rule in RULES.items():
        create_rule(coordinator, name, rule)


def test_probabilities(coordinator):
    load(coordinator, True)
    for options in "method => 'exact'", "filter => 'card = 3'":
        coordinator.agree(f"SELECT card, b, {ROUNDED} FROM acer.infer(NULL::paired, {options}) ORDER BY 1, 2")
        coordinator.agree(f"SELECT card, {ROUNDED} FROM acer.infer(NULL::busy, {options}) ORDER BY 1")
    assert coordinator.run("""
        SELECT count(*) > 20 AND every(e.probability BETWEEN s.probability_low AND s.probability_high)
        FROM acer.infer(NULL::paired, method => 'sample', confidence => 0.999999, seed => 1) AS s
        JOIN acer.infer(NULL::whole.paired, method => 'exact') AS e USING (card, b)""") == ["t"]
    condition = "$$EXISTS (SELECT FROM busy WHERE card = 3)$$, $$EXISTS (SELECT FROM events WHERE id = 7)$$"
    coordinator.agree(f"SELECT {ROUNDED} FROM acer.probability({condition})")
    coordinator.agree(f"SELECT count(*), round(sum(posterior)::numeric, 9) FROM acer.why({condition})")
    count = "'SELECT count(*) FROM busy'"
    coordinator.agree(f"SELECT value, {ROUNDED} FROM acer.distribution({count}) ORDER BY 1")


def check_alerts(coordinator):
    coordinator.on_both("SELECT acer.refresh('paired')")
    coordinator.agree(f"SELECT card, b, {ROUNDED} FROM paired ORDER BY 1, 2")
    return coordinator.agree("SELECT count(*) FROM acer.alerts WHERE event_type = 'paired'::regclass")


def test_a_watch_misses_no_change(coordinator):
    load(coordinator, False)
    coordinator.on_both("SELECT acer.watch('paired')")
    counts = [check_alerts(coordinator)]
    row = "INSERT INTO {}events VALUES ({}, 20, '{}', '2026-04-01', {})"
    coordinator.on_both(row.format("", 5001, "a", 1))
    with coordinator.nodes[1].connect() as worker:
        worker.run(row.format(f"{SPREAD}.", 5002, "b", 2))
    coordinator.run(row.format("whole.", 5002, "b", 2))
    counts.append(check_alerts(coordinator))
    coordinator.on_both("DELETE FROM events WHERE card = 3")
    counts.append(check_alerts(coordinator))
    assert len({count for [count] in counts}) == 3, counts


def test_a_watched_table_is_distributed_later(coordinator):
    load(coordinator, False)
    coordinator.on_both("CREATE TABLE later AS SELECT * FROM events")
    coordinator.on_both("SELECT acer.drop_rule(current_schema() || 'paired')")
    create_rule(coordinator, "paired", RULES["paired"].replace("events", "later"))
    coordinator.on_both("SELECT acer.watch('paired')")
    before = check_alerts(coordinator)
    distribute = "SELECT create_distributed_table('later', 'card')"
    coordinator.expect_error(distribute, "has triggers")
    for statement in "SELECT acer.unwatch('paired')", distribute, "SELECT acer.watch('paired')":
        coordinator.run(statement)
    # They would keep Citus from copying the shards.
    triggers = coordinator.run("SELECT tgname FROM pg_trigger WHERE tgrelid = 'later'::regclass")
    assert not [name for name in triggers if name.startswith("acer")], triggers
    coordinator.on_both("DELETE FROM later WHERE card = 3")
    assert check_alerts(coordinator) != before


def test_citus_drops_no_rule(coordinator):
    load(coordinator, False)
    coordinator.on_both("SELECT acer.watch('paired')")
    before = check_alerts(coordinator)
    reshard = "SELECT alter_distributed_table('events', shard_count => 6, cascade_to_colocated => false)"
    for statement in reshard, "SELECT undistribute_table('events')":
        coordinator.expect_error(statement, 'cannot replace table "events", because rule')
    coordinator.run("BEGIN")
    for name in RULES:
        coordinator.run(f"SELECT acer.drop_rule('{SPREAD}{name}')")
    coordinator.run(reshard)
    coordinator.run(f"SELECT acer.create_rule('{SPREAD}paired', 'paired', {literal(RULES['paired'])})")
    coordinator.run("COMMIT")
    assert check_alerts(coordinator) == before
    coordinator.run("DROP TABLE events CASCADE")


def test_an_event_type_stays_on_the_coordinator(coordinator):
    coordinator.load()
    coordinator.add_table("cards", "card integer, probability float8", "VALUES (1, 1)", "card")
    coordinator.run("SELECT acer.create_rule('cards', 'cards', 'SELECT card FROM events')")
    coordinator.expect_error("SELECT acer.watch('cards')", "which Citus manages")
