"""`algestim export` and `algestim count`: a system handed to an engine as it stands."""

from dataclasses import asdict
from typing import Annotated

import typer

from algestim.cli.options import Encoding, InputFile, OutputFlags, Timeout, Variables
from algestim.cli.output.formatting import counted
from algestim.cli.output.results import notice
from algestim.cli.readers.systems import read_system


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
      algestim export system.txt --to bertini -o input
    """
    from algestim.roots.external import exchange

    exported = exchange.export(read_system(file, variables, encoding), backend=to)
    output.emit(asdict(exported), exported.text)
    if not output.json:
        notice("\n".join(f"{name} = {meaning}" for name, meaning in exported.names.items()))
    if not exported.is_square:
        notice("Warning: the numbers of equations and unknowns differ, which most engines mishandle.")


def count(
    file: InputFile,
    variables: Variables = None,
    timeout: Timeout = None,
    encoding: Encoding = "utf-8",
    *,
    output: OutputFlags,
) -> None:
    """Count the complex roots exactly, with Macaulay2.

    The count comes from a Gröbner basis, so it is independent of every path tracker.
    """
    from algestim.roots.external.exchange import exact_count

    found = exact_count(read_system(file, variables, encoding), timeout=timeout)
    text = f"The solutions form a set of dimension {found.dimension} and degree {found.degree}."
    if found.dimension <= 0:
        text = f"Exactly {counted(found.degree, 'complex root')}, counted with multiplicity."
    output.emit(asdict(found), text)
