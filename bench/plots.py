"""Draws the tables of a part as the panels of one SVG file."""
from pathlib import Path

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]
from matplotlib.ticker import LogLocator, NullLocator  # type: ignore[import]

from results import Table

# Text stays text and ids are repeatable, so that a file is small and changes only with its figures.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "acer", "font.size": 9})


def draw(tables: list[Table], path: Path) -> None:
    across = min(2, len(tables))
    down = -(-len(tables) // across)
    height = max(3, *(len(table.rows) / 3.5 for table in tables))
    figure = Figure(figsize=(9, height * down), layout="constrained")
    for number, table in enumerate(tables, 1):
        axes = figure.add_subplot(down, across, number, title=table.title)
        for column, marker in zip(table.plotted, "os^D"):
            names = [name for name, row in table.rows.items() if column in row]
            values = [table.rows[name][column] for name in names]
            if table.is_sweep:
                axes.semilogy(list(table.rows), [row.get(column) for row in table.rows.values()],
                              marker=marker, label=column)
            else:
                axes.semilogx(values, names, marker, label=column)
        if table.is_sweep:
            axes.set(xlabel=table.subject, ylabel=table.unit)
        else:
            axes.set(xlabel=table.unit)
            axes.invert_yaxis()
        scale = axes.yaxis if table.is_sweep else axes.xaxis
        low, high = scale.get_view_interval()
        scale.set_view_interval(low / 1.5, high * 1.5)
        scale.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        scale.set_minor_locator(NullLocator())
        scale.set_major_formatter("{x:,.8g}")
        axes.grid(color="0.9")
        if len(table.plotted) > 1:
            axes.legend()
    figure.savefig(path, metadata={"Date": None})
