"""Random problems for every model: those of the catalogue, and the `PROBLEMS` of each file here."""

import pkgutil
from importlib import import_module

from tests.models import catalogue

PROBLEMS = dict(catalogue.PROBLEMS)
for module in pkgutil.iter_modules(__path__):
    PROBLEMS |= import_module(f"{__name__}.{module.name}").PROBLEMS
