"""`algestim fit` for robust and nonlinear regression."""

from algestim.cli.flags import Builder

COMMANDS: list[Builder] = []
