"""`algestim fit` for mixed models and meta-analysis."""

from algestim.cli.flags import Builder

COMMANDS: list[Builder] = []
