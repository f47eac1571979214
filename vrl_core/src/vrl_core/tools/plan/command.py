import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from vrl_core.runtime.terminal import columns, printable

SHOWN_PAIRS = 8


@click.command("plan")
@click.argument("study", type=Path)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json holds the whole manifest.",
)
def command(study: Path, form: str) -> None:
    """Check a study; show its pairs, the most it can cost, and the effect it can detect."""
    from vrl_core.runtime.run.prepared import prepare
    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.plan.plan import plan

    planned = plan(prepare(load(study), check_models=False))
    click.echo(json.dumps(planned) if form == "json" else printable("\n".join(_lines(planned))))


def _lines(plan: dict[str, Any]) -> Iterator[str]:
    manifest, most = plan["manifest"], plan["most"]
    yield (
        f"{len(manifest):,} pairs, each played by {len(plan['conditions'])} conditions for at most "
        f"{plan['trials']} trials. The baseline is {plan['baseline']}.\n"
    )
    rows = [["condition", "update", "scheduler", "actor", "writer", "budget"]]
    for label, each in plan["conditions"].items():
        budget = "declared extra" if each["extra_budget"] else ""
        budget = f"matches {each['match']}" if each["match"] else budget
        parts = [each[kind] for kind in ("update", "scheduler", "actor")]
        rows.append([label, *parts, each["writer"] or "", budget])
    yield columns(rows) + "\n"
    keys = ["environment", "model", "case", "repeat", "suite", "task", "state", "seed", "ordinal"]
    yield columns([keys, *([_cell(pair[key]) for key in keys] for pair in manifest[:SHOWN_PAIRS])])
    if len(manifest) > SHOWN_PAIRS:
        yield f"... and {len(manifest) - SHOWN_PAIRS:,} more, listed by --format json."
    rows = [
        ["setting", "cases", "families", "detects", "most trials", "most calls", "most dollars"]
    ]
    for each in plan["settings"]:
        effect = each["smallest_effect"]
        rows.append(
            [
                f"{each['environment']}/{each['model']}",
                f"{each['cases']:,}",
                str(each["families"] or "-"),
                f"{100 * effect:.1f} points" if effect and effect <= 1 else "nothing",
                f"{each['most']['trials']:,}",
                f"{each['most']['calls']:,}",
                _dollars(each["most"]["cost_usd"]),
            ]
        )
    yield "\n" + columns(rows)
    yield "\n`detects` is the smallest effect on the success rate that it can detect,"
    yield f"{plan['effect_assumptions']}."
    yield (
        f"At most {most['calls']:,} calls and {most['tokens']:,} tokens; cost "
        f"{_dollars(most['cost_usd'])}. That is if every trial fails at its last step, with every "
        "prompt and reply at its limit. Real studies cost far less."
    )
    caps = [f"{key} = {value:,}" for key, value in plan["caps"].items() if value is not None]
    yield f"Capped at {' and '.join(caps)}." if caps else "No cap is set: see [limits] cost_usd."
    yield from (f"Note: {note}" for note in plan["notes"])


def _cell(value: object) -> str:
    return "-" if value is None else str(value)[:48]


def _dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:,.2f}"
