"""Usage: check_meta.py DIRECTORY

Checks the META.json of an unpacked release against the PGXN meta spec 1.0.0, as far as acer uses it, and
against the files beside it.
"""
import json
import re
import sys
from pathlib import Path

REQUIRED = {"abstract", "license", "maintainer", "meta-spec", "name", "provides", "version"}
OPTIONAL = {"description", "generated_by", "no_index", "prereqs", "release_status", "resources", "tags"}
SEMVER = r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[0-9A-Za-z-]+)?"
BOUND = rf"([<>]=?|[=!]=) {SEMVER}"

root = Path(sys.argv[1])
meta = json.loads((root / "META.json").read_text())
version = re.search(r"^default_version = '(.*)'", (root / "acer.control").read_text(), re.M)[1]
extension = meta["provides"]["acer"]

assert REQUIRED <= meta.keys() <= REQUIRED | OPTIONAL, meta.keys()
assert all(meta.values())
assert meta["meta-spec"]["version"] == "1.0.0"
assert meta["license"] == "postgresql"
assert meta["release_status"] in ("stable", "testing", "unstable")
assert re.fullmatch(SEMVER, version), version
assert meta["version"] == extension["version"] == version
assert root.name == f"{meta['name']}-{version}"
assert extension.keys() <= {"abstract", "docfile", "file", "version"}
assert (root / extension["file"]).is_file() and (root / extension["docfile"]).is_file()
assert re.fullmatch(rf"{BOUND}(, {BOUND})*", meta["prereqs"]["runtime"]["requires"]["PostgreSQL"])
assert all(re.fullmatch(r"[^/\\\x00-\x1f]{2,255}", tag) for tag in meta["tags"])
