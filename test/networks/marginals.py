"""Reads a JSON list of pairs, each a network in BIF and some of its variables, and prints their
probabilities. It runs under pgmpy's Python, which may be as old as 3.8.
"""
from __future__ import annotations

import json
import sys
from unittest.mock import MagicMock

# pgmpy imports these to learn networks from data, and its package does not bring them.
sys.modules.update(dict.fromkeys(["google", "google.generativeai", "xgboost"], MagicMock()))

from pgmpy.inference import VariableElimination  # noqa: E402
from pgmpy.readwrite import BIFReader  # noqa: E402


def marginals(bif: str, wanted: list[str]) -> dict[str, float]:
    model = BIFReader(string=bif, n_jobs=1).get_model()
    model.check_model()
    inference = VariableElimination(model)
    return {name: float(inference.query([name], show_progress=False).get_value(**{name: "true"}))
            for name in wanted}


if __name__ == "__main__":
    json.dump([marginals(bif, wanted) for bif, wanted in json.load(sys.stdin)], sys.stdout)
