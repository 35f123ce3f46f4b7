"""`algestim fit` for structural equation models."""

from algestim.cli.flags import Builder

COMMANDS: list[Builder] = []
