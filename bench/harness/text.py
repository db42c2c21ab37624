"""Results in words: the lines that a run prints, and the manual's tables."""

from .measure import TIMES

GROUP_TITLES = {
    "gpu": "On the GPU",
    "pocl": "On PoCL",
    "node": "Through a node on loopback",
    "growth": "Growth",
}


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def groups(rows):
    """Pairs of a group's title and its rows."""
    for name, title in GROUP_TITLES.items():
        if members := [row for row in rows if row["name"].startswith(name + "/")]:
            yield title, members


def cells(row):
    """For each target: hpxcl's figure, the peer's, their ratio, the target and the verdict."""
    unit = row["unit"]
    for target in row["targets"]:
        ours = f"{number(row['figures']['hpxcl']['median'])} {unit}"
        verdict = "met" if target["met"] else "missed"
        if "peer" in target:
            theirs = f"{target['peer']} {number(target['figure'])} {unit}"
            bound = f"{'≤' if unit in TIMES else '≥'} {target['bound']}x"
            yield ours, theirs, f"{target['ratio']:.2f}x", bound, verdict
        else:
            yield ours, "", "", f"< {target['bound']} {unit}", verdict


def lines(row):
    """What a run prints for one row."""
    name = f"{row['name']:24}"
    for ours, theirs, ratio, bound, verdict in cells(row):
        yield f"{name}{ours:>14}  {theirs:>25}{ratio:>8}  {bound:9}{verdict}"
    for label, figure in row["figures"].items():
        if "failed" in figure:
            yield f"{name}{label} FAILED: {figure['failed']}"
        elif "skipped" in figure:
            yield f"{name}{label} skipped: {figure['skipped']}"
        elif not row["targets"]:
            yield f"{name}{label} {number(figure['median'])} {row['unit']}"


def markdown(run):
    """One machine's results as a section of the manual."""
    yield f"### {run['machine']}\n"
    yield f"Measured on {run['date']} with `{run['command']}`.\n"
    yield from (f"- {description}" for description in run["sides"])
    for title, rows in groups([row for row in run["rows"] if row["targets"]]):
        yield f"\n| {title} | hpxcl | Beside | Ratio | Target | |\n|---|--:|--:|--:|---|---|"
        for row in rows:
            for index, (ours, *rest) in enumerate(cells(row)):
                first = ["", ""] if index else [row["title"], ours]
                yield "| " + " | ".join(first + rest) + " |"
    yield ""
