"""`algestim export` and `algestim count`: a system handed to an engine, or counted without solving."""

from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.options import Encoding, InputFile, OutputFlags, Timeout, Variables
from algestim.cli.output.results import notice
from algestim.cli.readers.systems import read_system
from algestim.roots.evidence import counted
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System


def export(
    file: InputFile,
    to: Annotated[
        str,
        typer.Option(
            "--to", "--backend", metavar="ENGINE", help="phcpack, phcpy, macaulay2, bertini or hom4ps2."
        ),
    ],
    variables: Variables = None,
    encoding: Encoding = "utf-8",
    *,
    output: OutputFlags,
) -> None:
    """Write a system as an external engine's input file.

    The unknowns become v000, v001 and so on; standard error says what each stands for.

    \b
    Example:
      algestim export examples/system.txt --to bertini -o input
    """
    from algestim.roots.external import exchange

    exported = exchange.export(read_system(file, variables, encoding), backend=to)
    output.emit(asdict(exported), exported.text)
    if not output.json:
        notice("\n".join(f"{name} = {meaning}" for name, meaning in exported.names.items()))
    if not exported.is_square:
        notice("Warning: the numbers of equations and unknowns differ, which most engines mishandle.")


class Counter(StrEnum):
    NATIVE = "native"
    MACAULAY2 = "macaulay2"


def count(
    file: InputFile,
    variables: Variables = None,
    ml_degree: Annotated[
        bool,
        typer.Option(
            "--ml-degree", help="Count the critical points of a likelihood on the equations' model."
        ),
    ] = False,
    ed_degree: Annotated[
        bool,
        typer.Option("--ed-degree", help="Count the critical points of the distance from a generic point."),
    ] = False,
    backend: Annotated[
        Counter, typer.Option(help="native counts modulo a random prime; macaulay2 over the rationals.")
    ] = Counter.NATIVE,
    timeout: Timeout = None,
    encoding: Encoding = "utf-8",
    *,
    output: OutputFlags,
) -> None:
    """Count the complex roots, or give the dimension and degree of the solutions.

    The count comes from a Gröbner basis, so it is independent of every path tracker.

    \b
    Example:
      algestim count examples/twisted_cubic.txt
    """
    from algestim.runtime.work import Work

    if backend is Counter.MACAULAY2 and (ml_degree or ed_degree):
        raise InputError(
            "--ml-degree and --ed-degree are counted by the native backend. Leave out --backend."
        )
    with Work(timeout=timeout):
        system = read_system(file, variables, encoding)
        if ml_degree or ed_degree:
            fields, lines, evidence = _model_degrees(system, {"ml_degree": ml_degree, "ed_degree": ed_degree})
        else:
            fields, lines, evidence = _solutions(system, backend)
    output.emit({**fields, "evidence": evidence}, "\n".join([*lines, *evidence]))


Answer = tuple[dict[str, Any], list[str], list[str]]  # fields for JSON, sentences, and the evidence


def _model_degrees(system: "System", wanted: dict[str, bool]) -> Answer:
    from algestim.roots.degrees import models

    titles = {"ml_degree": "ML degree", "ed_degree": "Euclidean distance degree"}
    found = {key: getattr(models, key)(system) for key in titles if wanted[key]}
    return (
        {key: int(degree) for key, degree in found.items()},
        [f"The {titles[key]} is {degree:,}." for key, degree in found.items()],
        [f"{titles[key]}: {finding}" for key, degree in found.items() for finding in degree.evidence],
    )


def _solutions(system: "System", backend: Counter) -> Answer:
    from algestim.roots.degrees.counting import dimension_and_degree
    from algestim.roots.external.exchange import exact_count

    if backend is Counter.MACAULAY2:
        fields, evidence = asdict(exact_count(system)), ["Macaulay2 counted exactly, over the rationals."]
    else:
        dimension, degree = dimension_and_degree(system)
        fields, evidence = {"dimension": dimension, "degree": int(degree)}, list(map(str, degree.evidence))
    text = f"The solutions form a set of dimension {fields['dimension']} and degree {fields['degree']}."
    if fields["dimension"] <= 0:
        text = f"{counted(fields['degree'], 'complex root')}, counted with multiplicity."
    return fields, [text], evidence
