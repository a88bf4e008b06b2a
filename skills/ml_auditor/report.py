"""The audit of one table, for a person to read."""

from pathlib import Path
from typing import Any

from chelate.skill.figures import PALETTE, drawing
from chelate.skill.markdown import markdown_table, plain

_MOST_BARS = 20


def draw(data: dict[str, Any], file: Path) -> None:
    scores = data["strength"]
    names = sorted(scores, key=lambda name: (name not in data["leaks"], -scores[name]))[:_MOST_BARS]
    with drawing(file, height=0.9 + 0.22 * len(names)) as figure:
        axes = figure.subplots()
        colours = [PALETTE[name in data["leaks"]] for name in names]
        bars = axes.barh(range(len(names)), [scores[name] for name in names], color=colours)
        axes.bar_label(bars, ["leak" * (name in data["leaks"]) for name in names], padding=3)
        axes.set_yticks(range(len(names)), [name[:40] for name in names])
        axes.set(xlim=(0, 1.08), ylim=(len(names) - 0.4, -0.6))
        axes.set_xlabel(f"How well it alone predicts {data['target'][:40]} (0 is chance)")


def summary(path: str, data: dict[str, Any], picture: str) -> str:
    parts = [
        f"**{plain(path)}**: {data['task']} of {plain(data['target'])}, {data['rows']:,} rows.",
        f"![How well each column predicts the target]({picture})",
    ]
    if baseline := data.get("baseline"):
        parts.append(
            f"Out of fold, without leaks and identifiers, a {baseline['model']} reaches a "
            f"{baseline['metric']} of {baseline['score']}, and a dummy {baseline['dummy']}."
        )
    if ranked := data.get("label_errors"):
        parts.append("The most doubtful labels:")
        parts.append(markdown_table(list(ranked[0]), (each.values() for each in ranked[:10])))
    return "\n\n".join(parts) + "\n\n"
