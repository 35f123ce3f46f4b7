"""`algestim verify`: check a saved result again."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from algestim.cli.options import OutputFlags, Timeout, option

if TYPE_CHECKING:
    from algestim.roots.certificates.loading import Verification

_MOST_LINES = 20  # of equations and of failures
_LONGEST_EQUATION = 200


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From solve --save, or roots.save in Python.")],
    effort: Annotated[float, option("X", "Multiplies the work allowed for the bound on the roots.")] = 1,
    timeout: Timeout = None,
    *,
    output: OutputFlags,
) -> None:
    """Prove the claims in a file of roots again, from the file alone.

    It says what it proved and what it only repeats. The exit status is 0 if every certificate holds, 1 if
    one fails, and 2 if FILE is not a file of roots.

    \b
    Example:
      algestim solve examples/system.txt --save roots.json
      algestim verify roots.json
    """
    from algestim.roots.certificates.loading import verify as check

    result = check(file, effort=effort, timeout=timeout)
    output.emit(result.to_dict, lambda: _text(result), complete=result.holds)


def _section(title: str, lines: Sequence[str], most: int | None = None) -> list[str]:
    shown = [f"  {line}" for line in lines[:most]]
    rest = [f"  and {len(lines) - len(shown):,} more"] * (len(lines) > len(shown))
    return [title, *shown, *rest, ""] if lines else []


def _text(result: "Verification") -> str:
    system, counts = result.certificate.system, result.certificate.counts
    stated = [(str(part), "= 0") for part in system] + [(str(part), "!= 0") for part in system.nonzero]
    equations = [
        f"{text[:_LONGEST_EQUATION]}{' ...' * (len(text) > _LONGEST_EQUATION)} {sign}"
        for text, sign in stated
    ]
    lines = _section(f"The system, in {', '.join(system.variables)}:", equations, _MOST_LINES)
    if not result.holds:
        return "\n".join([*lines, *_section("Claims that fail:", result.failures, _MOST_LINES), "FAILED."])
    lines += _section("Proved again from the file:", result.proved)
    lines += _section("Only repeated from the file:", result.repeated)
    lines += _section("The evidence that the solve recorded, which is text and not checked:", result.recorded)
    rest = "no isolated root is missing" if result.is_complete else "completeness was not checked"
    verdict = f"Every certificate holds: {counts['certified']:,} of {counts['listed']:,} roots are proved"
    return "\n".join([*lines, f"{verdict}, and {rest}."])
