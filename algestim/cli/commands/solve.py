"""`algestim solve`: every root of a file of equations."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.options import (
    Encoding,
    InputFile,
    OutputFlags,
    SolverFlags,
    Variables,
    Where,
    option,
    read_each,
    writable,
)
from algestim.cli.output.formatting import format_table, format_value
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.output.results import Output
from algestim.cli.readers.systems import read_system
from algestim.data.labels import listed
from algestim.roots.evidence import counted
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.roots.components.result import Components
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

MAX_DIGITS = 100_000

Decimals = list[list[tuple[str, str]]]  # for each root and unknown, the real and imaginary parts


def solve(
    file: InputFile,
    variables: Variables = None,
    real: Annotated[bool, typer.Option("--real", help="List only the real roots.")] = False,
    positive: Annotated[
        bool, typer.Option("--positive", help="List only the roots with every unknown positive.")
    ] = False,
    where: Where = None,
    digits: Annotated[int | None, option("N", "Refine the roots to N digits.", min=1, max=MAX_DIGITS)] = None,
    bounds: Annotated[
        bool, typer.Option("--bounds", help="Print upper bounds on the number of roots, without solving.")
    ] = False,
    plot: Annotated[Path | None, picture_option("Draw the roots")] = None,
    components: Annotated[
        bool,
        typer.Option("--components", help="Also find the dimension and degree of each curve or surface."),
    ] = False,
    save: Annotated[
        Path | None, option("FILE", "Write all roots with proofs, for algestim verify.", callback=writable)
    ] = None,
    max_degree: Annotated[int | None, option("N", "Refuse an equation of a higher degree.", min=1)] = None,
    encoding: Encoding = "utf-8",
    *,
    output: OutputFlags,
    solver: SolverFlags,
) -> None:
    """Find every isolated root of a system of equations.

    FILE holds one polynomial or rational equation a line, with # comments, or is an input file of PHCpack,
    Bertini or HOM4PS2. --positive and --where imply --real.

    \b
    Example:
      algestim solve examples/system.txt --where 'x > 0' --digits 30
    """
    from algestim.algebra.text.reading import read_conditions

    if bounds and (real or positive or where or digits or plot or save or components):
        raise InputError(
            "--bounds finds no roots, so it takes no option that filters, refines, saves or draws them."
        )
    if max_degree:
        solver = {**solver, "max_degree": max_degree}
    system = read_system(file, variables, encoding)
    if bounds:
        _report_bounds(system, solver, output)
        return
    read_each("--where", where, lambda text: read_conditions(text, system.variables))

    from algestim.roots.result import Completeness
    from algestim.roots.solve import solve as find_roots

    found = find_roots(system, **solver)
    filters = ["real"] * bool(real or positive or where) + ["positive"] * positive + (where or [])
    shown = found.where(*where or []) if filters else found
    shown = shown.positive() if positive else shown
    decimals = _decimals(shown, digits) if digits else None
    if save:
        found.save(save, **solver)
    if plot:
        save_figure(shown.plot(), plot)
    parts = found.components(**solver) if components else None
    output.emit(
        lambda: (
            _document(found, shown, decimals) | ({} if parts is None else {"components": parts.to_dict()})
        ),
        lambda: _text(found, shown, decimals, filters) + ("" if parts is None else _components_text(parts)),
        complete=all(
            result.completeness is not Completeness.INCOMPLETE
            for result in (found, parts)
            if result is not None
        ),
    )


def _components_text(parts: "Components") -> str:
    rows = [[dimension, degree, count] for (dimension, degree), count in parts.tally.items()]
    lines = ["", "", f"{counted(len(parts), 'irreducible component')}; {parts.completeness.name}."]
    lines += [format_table(["dimension", "degree", "components"], rows)] if rows else []
    # The evidence on isolated roots stands above.
    return "\n".join(
        [*lines, *(f"  {each}" for each in parts.evidence if not str(each).startswith("Dimension 0"))]
    )


def _report_bounds(system: "System", solver: "SolverOptions", output: Output) -> None:
    from algestim.roots.bounds import root_bounds

    found = root_bounds(system, **solver)
    output.emit(
        {"variables": system.variables, "bezout": found.bezout, "mixed_volume": found.mixed_volume},
        f"Bézout number: {found.bezout:,}\nMixed volume: {found.mixed_volume:,}\n"
        "Each is an upper bound on the number of isolated roots.",
    )


def _decimals(roots: "Roots", digits: int) -> Decimals:
    def spelled(ball: Any) -> str:
        # `str` leaves out the digits that the ball's radius does not support.
        return "0" if ball.contains(0) and ball.is_finite() else str(ball.str(digits, radius=False))

    return [[(spelled(x.real), spelled(x.imag)) for x in root] for root in roots.refine(digits)]


def _counts(roots: "Roots") -> dict[str, int]:
    return {"complex": len(roots), "real": int(roots.is_real.sum()), "certified": int(roots.certified.sum())}


def _document(found: "Roots", shown: "Roots", decimals: Decimals | None) -> dict[str, Any]:
    document: dict[str, Any] = shown.to_dict() | {"counts": _counts(found)}
    for root, parts in zip(document["roots"], decimals or [], strict=False):
        root["digits"] = parts
    return document


def _complex_text(real: str, imaginary: str) -> str:
    return real if imaginary == "0" else f"{real}{'' if imaginary.startswith('-') else '+'}{imaginary}i"


def _coordinates(roots: "Roots", decimals: Decimals | None) -> Sequence[Sequence[Any]]:
    import numpy as np

    if decimals is not None:
        return [[_complex_text(*parts) for parts in root] for root in decimals]
    # A part that is smaller than its error bound would print as noise, such as 1e-17.
    points, noise = roots.points.copy(), np.where(np.isfinite(roots.radii), roots.radii, 0)
    for part in (points.real, points.imag):
        part[np.abs(part) <= noise] = 0
    return list(points.tolist())


def _text(found: "Roots", shown: "Roots", decimals: Decimals | None, filters: list[str]) -> str:
    counts = _counts(found)
    lines = [
        f"{counted(len(found), 'isolated root')}: {counts['real']:,} real, {counts['certified']:,} certified."
    ]
    if found.positive_dimensional:
        lines.append("Curves or surfaces solve the system too; --components describes them.")
    if not len(shown):  # no table shows a name that was meant as a product, such as xy
        lines.append(f"The unknowns are {listed(found.variables, quoted=False)}.")
    lines.append(f"Completeness: {found.completeness.name}: {found.completeness.value}.")
    lines += [f"  {finding}" for finding in found.evidence]
    if tally := ", ".join(f"{count:,} {format_value(outcome)}" for outcome, count in found.paths.items()):
        lines.append(f"Paths ({found.backend}, seed {found.seed}): {tally}.")
    if filters:
        lines.append(f"Listed: {counted(len(shown), 'root')} ({'; '.join(filters)}).")
    if shown.undecided:
        lines.append(f"For {counted(shown.undecided, 'root')}, a value was taken as zero without proof.")
    if not len(shown):
        return "\n".join(lines)
    facts = zip(shown.multiplicities.tolist(), shown.is_real.tolist(), shown.certified.tolist(), strict=True)
    rows = [[*point, *fact] for point, fact in zip(_coordinates(shown, decimals), facts, strict=True)]
    return "\n".join(
        [format_table([*shown.variables, "multiplicity", "real", "certified"], rows), "", *lines]
    )
