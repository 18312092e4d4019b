"""What a part measured, and the file that keeps it, so that a report can be drawn without measuring."""
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

Cell = str | float | None
# Measurements by the name of their column. None stands for one that was not taken.
Row = dict[str, Cell]


@dataclass
class Table:
    title: str
    subject: str  # what the names of the rows are
    rows: dict[str, Row]
    plotted: list[str] = field(default_factory=list)  # the columns to draw, if any
    unit: str = "ms"  # of those columns
    is_sweep: bool = False  # whether the rows are steps along one axis

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))


@dataclass
class Result:
    setting: str  # the day and the machine
    is_full_size: bool
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)  # by the keys of targets.py
    notes: list[str] = field(default_factory=list)
    right: int = 0
    wrong: int = 0

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def load(path: Path) -> "Result":
        fields = json.loads(path.read_text())
        return Result(**fields | {"tables": [Table(**table) for table in fields["tables"]]})
