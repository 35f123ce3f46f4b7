"""`algestim backends`."""

from dataclasses import asdict
from typing import Annotated

from algestim.cli.options import OutputFlags, option
from algestim.cli.output.formatting import format_table


def backends(
    timeout: Annotated[float, option("SECONDS", "The time that each engine gets.")] = 60,
    *,
    output: OutputFlags,
) -> None:
    """List the engines, and how to install those that are missing.

    An engine counts as available only if it solves a tiny system.
    """
    from algestim.roots.external.engines import try_engines

    engines = try_engines(timeout=timeout)
    rows = [(each.name, "yes" if each.available else "no", each.version, each.licence) for each in engines]
    table = format_table(["engine", "available", "version", "licence"], rows)
    advice = [f"{each.problem}\n{each.install}" for each in engines if not each.available]
    output.emit({"backends": list(map(asdict, engines))}, "\n\n".join([table, *advice]))
