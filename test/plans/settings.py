"""The settings under which a statement runs: a baseline that reads every row, and those that must agree."""
REWRITES = ["acer.enable_source_filter", "acer.enable_ordered_input", "acer.enable_probes",
            "acer.enable_index"]
FORCED_INPUTS = ["index", "columns", "candidates", "merge", "anchored", "probe"]
INPUTS = ["scan", *FORCED_INPUTS]
INDEX_SCANS = ["enable_indexscan", "enable_indexonlyscan", "enable_bitmapscan"]
TOGGLED = ["enable_seqscan", "enable_sort", "enable_hashjoin", "enable_mergejoin"]
WORKERS = {"parallel_setup_cost": "0", "min_parallel_table_scan_size": "0"}

BASELINE = dict.fromkeys(REWRITES + INDEX_SCANS, "off")


def variants(rng):
    def toggled():
        return {name: "off" for name in TOGGLED if rng.random() < 0.4}

    # The baseline's own settings come first, since its statement has a fence that the others lack.
    return [BASELINE, {},
            *({other: "off" for other in REWRITES if other != name} | toggled() for name in REWRITES),
            *({"acer.force_input": name} | toggled() for name in ["off", *FORCED_INPUTS]),
            WORKERS | {"acer.force_input": rng.choice(FORCED_INPUTS)}]
