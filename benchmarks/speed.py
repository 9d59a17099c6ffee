"""tracegate, plain pytest, mutmut and irradiate on the same real changes, taking turns.

    python benchmarks/speed.py FOLDER [CHANGE]... [--rounds 3] [--chart FILE]

Results are kept in FOLDER/speed, so a run that was stopped goes on where it left off.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import median

import chart
import corpus
from peers import Tools
from running import TIME_LIMIT, kept, timed, timed_check

TOOLS = ("pytest", "tracegate", "mutmut", "irradiate")
PEERS = TOOLS[2:]
# A peer that takes longer is run in the first round only.
REPEAT_LIMIT = 20
# Changes to at most five symbols, from each project whose suite takes under a minute.
IN_FUNCTIONS = [
    *("h11:_readers.py", "cachetools:__init__.py", "itsdangerous:signer.py", "itsdangerous:timed.py"),
    *("marshmallow:fields.py", "marshmallow:utils.py", "semver:cli.py", "boltons:cacheutils.py"),
    *("boltons:iterutils.py", "humanize:filesize.py", "humanize:lists.py", "click:types.py", "click:utils.py"),
]
AT_IMPORT = ["inflection:__init__.py", "semver:version.py"]


def one_run(tools: Tools, tool: str, limit: float = TIME_LIMIT) -> dict:
    """Time one tool. The gate's search for witnesses, which the peers have nothing like, is left out."""
    with tools.configured(tool):
        run = (timed_check if tool == "tracegate" else timed)(tools.command(tool), tools.change.root, limit=limit)
    printed, is_done = run.pop("printed"), run["seconds"] < limit
    run["statuses"] = tools.statuses(tool, printed) if is_done else {}
    run["seconds"] -= run.get("searching", 0)
    if tool in PEERS and not run["statuses"]:
        run["failure"] = printed.strip()[-300:] if is_done else f"not done in {limit:.0f} s"
    return run | ({"verdict": json.loads(printed)["verdict"]} if tool == "tracegate" else {})


def after_a_test_edit(tools: Tools) -> dict:
    """A test is added to the file that is named after the changed one, or else to the first."""
    root, stem = tools.change.root, Path(tools.change.path).stem.strip("_")
    files = sorted(file for file in root.glob("**/test_*.py") if {".venv", "mutants"}.isdisjoint(file.parts))
    file = next((file for file in files if stem in file.name), files[0])
    before = file.read_bytes()
    file.write_bytes(before + b"\n\ndef test_one_more():\n    assert len('ab') == 2\n")
    try:
        return one_run(tools, "tracegate")
    finally:
        file.write_bytes(before)


def one_round(tools: Tools, skipped: set[str]) -> dict:
    runs = {"bare python": timed([tools.change.python, "-c", "pass"], tools.change.root)}
    for tool in (tool for tool in TOOLS if tool not in skipped):
        tools.forget()
        # Only the quicker peer counts, so the second is stopped once it has lost.
        done = (runs[peer]["seconds"] for peer in PEERS if peer in runs and "failure" not in runs[peer])
        runs[tool] = one_run(tools, tool, min(done, default=TIME_LIMIT))
        if tool == "tracegate":
            runs |= {"tracegate again": one_run(tools, tool)} if runs[tool]["verdict"] == "FAIL" else {}
            runs["tracegate after a test edit"] = after_a_test_edit(tools)
    return runs


def measured(change: corpus.Change, rounds: int, without: set[str]) -> list[dict]:
    tools = Tools(change)
    tools.install()
    change.lay_out()
    timed([*tools.command("pytest"), "--collect-only"], change.root)  # for the bytecode
    done: list[dict] = []
    for _ in range(rounds):
        first = {tool: run for tool, run in (done[0] if done else {}).items() if tool in PEERS}
        settled = {tool for tool, run in first.items() if "failure" in run or run["seconds"] > REPEAT_LIMIT}
        done.append(one_round(tools, settled | without))
    tools.forget()
    return done


def seconds(rounds: list[dict], name: str) -> float | None:
    times = [runs[name]["seconds"] for runs in rounds if name in runs and "failure" not in runs[name]]
    return median(times) if times else None


def show(name: str, rounds: list[dict]) -> None:
    print(f"\n{name}")
    for tool, first in rounds[0].items():
        times = [runs[tool]["seconds"] for runs in rounds if tool in runs]
        outcome = f"FAILED: {first['failure']!r}" if "failure" in first else first.get("statuses") or ""
        spread = f"({min(times):.2f} to {max(times):.2f})"
        # A new process starts out with its parent's peak, which is all that the smallest would show.
        memory = "" if tool == "bare python" else f"{first['megabytes']:4.0f} MB"
        print(f"  {tool:28} {median(times):7.2f} s {spread:18} {memory}  {outcome}", flush=True)


def ratios(results: dict, over: str, *under: str) -> str:
    """Over the quickest of `under`, for the changes that have both."""
    found = []
    for rounds in results.values():
        below = [time for name in under if (time := seconds(rounds, name))]
        if below and (above := seconds(rounds, over)):
            found.append(above / min(below))
    return f"{median(found):.2f} ({min(found):.2f} to {max(found):.2f}, n = {len(found)})" if found else "not measured"


def summarise(results: dict) -> None:
    at_import = {name: rounds for name, rounds in results.items() if name in AT_IMPORT}
    print("\nMedian ratios of times")
    print("  cold / pytest                ", ratios(results, "tracegate", "pytest"))
    print("    import-time code alone     ", ratios(at_import, "tracegate", "pytest"))
    print("  cold / the faster peer       ", ratios(results, "tracegate", *PEERS))
    print("  repeat / bare python         ", ratios(results, "tracegate again", "bare python"))
    print("  test edit / pytest           ", ratios(results, "tracegate after a test edit", "pytest"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*IN_FUNCTIONS, *AT_IMPORT])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without", action="append", default=[], choices=PEERS)
    parser.add_argument("--chart", type=Path, help="write the times as an SVG file")
    options = parser.parse_intermixed_args()
    results = {}
    for change in corpus.chosen(options.folder, options.names):
        file = options.folder / "speed" / f"{change.name.replace('/', '.')}.json"
        results[change.name] = kept(file, measured, change, options.rounds, set(options.without))
        show(change.name, results[change.name])
    summarise(results)
    if options.chart:
        times = {name: {tool: seconds(rounds, tool) for tool in TOOLS} for name, rounds in results.items()}
        options.chart.write_text(chart.svg(times))


if __name__ == "__main__":
    sys.exit(main())
