"""Turns saved results into Markdown and plots: a report of its own, or the marked parts of a page."""
import re
from pathlib import Path

from plots import draw
from results import Cell, Result, Table
from targets import targets_table


def format_cell(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:#.3g}"


def markdown(table: Table) -> str:
    lines = [[table.subject, *table.columns], ["---", *["---:"] * len(table.columns)],
             *([name, *(format_cell(row.get(column)) for column in table.columns)]
               for name, row in table.rows.items())]
    return f"{table.title}:\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render(results: dict[str, Result], directory: Path) -> dict[str, str]:
    """The text of each section. Its plots go to plots/ in the directory."""
    figures = {key: figure for result in results.values() for key, figure in result.figures.items()}
    remarks = list(dict.fromkeys(result.setting for result in results.values()))
    if not all(result.is_full_size for result in results.values()):
        remarks.append("The tables were small, so these figures say nothing of the targets.")
    sections = {"targets": "\n\n".join([*remarks, markdown(targets_table(figures))])}
    (directory / "plots").mkdir(exist_ok=True)
    for part, result in results.items():
        paragraphs = [*result.notes, *map(markdown, result.tables)]
        if plotted := [table for table in result.tables if table.plotted]:
            draw(plotted, directory / "plots" / f"{part}.svg")
            paragraphs.append(f"![The tables above, plotted](plots/{part}.svg)")
        sections[part] = "\n\n".join(paragraphs)
    return sections


def write_report(results: dict[str, Result], path: Path) -> None:
    sections = render(results, path.parent)
    path.write_text("# Benchmark\n" + "".join(f"\n## {name}\n\n{text}\n" for name, text in sections.items()))


def publish(results: dict[str, Result], page: Path) -> None:
    """Replaces what lies between <!-- bench: NAME --> and <!-- end -->."""
    sections = render(results, page.parent)
    page.write_text(re.sub(
        r"(<!-- bench: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{sections[found[2]]}\n\n{found[3]}" if found[2] in sections else found[0],
        page.read_text(), flags=re.DOTALL))
