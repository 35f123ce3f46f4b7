"""`algestim fit` for latent class and log-linear models."""

from algestim.cli.flags import Builder

COMMANDS: list[Builder] = []
