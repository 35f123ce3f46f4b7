"""Run each area in a process of its own, and print its rows as a Markdown table with its peak memory."""

import resource
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row


def areas() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef measure()" in file.read_text()]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def cells(row: Row) -> list[str]:
    ratio = row.baseline_seconds / row.seconds if row.baseline_seconds else None
    target = ""
    if ratio and row.target:
        target = f"{row.target:.3g}× " + ("met" if ratio >= row.target else "**missed**")
    # Linux counts the peak in kilobytes, macOS in bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    times = [duration(row.seconds), row.baseline, duration(row.baseline_seconds)]
    return [row.task, *times, f"{ratio:.3g}×" if ratio else "", target, f"{peak:.0f} MB", row.note]


def print_table(area: str) -> None:
    print(f"\n## {area}\n\n| Task | algestim | Baseline | Its time | Ratio | Target | Peak so far | Note |")
    print("|---" * 8 + "|")
    for row in import_module(f"benchmarks.{area}").measure():
        print("| " + " | ".join(cells(row)) + " |", flush=True)


def main(wanted: list[str]) -> int:
    if unknown := set(wanted) - set(areas()):
        print(f"Unknown areas {sorted(unknown)}; choose from {areas()}.", file=sys.stderr)
        return 2
    if len(wanted) == 1:
        print_table(wanted[0])
        return 0
    return max(subprocess.call([sys.executable, "-m", "benchmarks", area]) for area in wanted or areas())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
