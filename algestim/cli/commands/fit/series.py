"""`algestim fit` for time series."""

from algestim.cli.flags import Builder

COMMANDS: list[Builder] = []
