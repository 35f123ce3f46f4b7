"""The list of commands.

Every command's module is imported for `--help`, so each imports numpy and the library inside its functions.
"""

from typing import Annotated

import typer

from algestim import __version__
from algestim.cli.commands.backends import backends
from algestim.cli.commands.compare import compare
from algestim.cli.commands.constraints import test
from algestim.cli.commands.export import count, export
from algestim.cli.commands.fit.catalogue import ESTIMATORS, LIKELIHOODS
from algestim.cli.commands.polytope import polytope
from algestim.cli.commands.solve import solve
from algestim.cli.commands.verify import verify
from algestim.cli.flags import add_command, lazy_group

# Without markup, help keeps its square brackets, and a user's text in a usage error is never styled.
app = typer.Typer(
    help="Find every root of a system of equations, and the global estimate of a statistical model.",
    epilog="Exit status: 0 an answer, 1 a solver failure or an incomplete answer, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
fit = typer.Typer(
    name="fit",
    cls=lazy_group([*LIKELIHOODS, *ESTIMATORS]),
    help="Fit a model to a CSV, TSV or Excel file.",
    epilog="Each model has its own help: algestim fit MODEL --help",
    subcommand_metavar="MODEL FILE ...",
    no_args_is_help=True,
)
app.add_typer(fit)
app.add_typer(compare)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"algestim {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


for command in (solve, verify, test, polytope, backends, export, count):
    add_command(app, command)
