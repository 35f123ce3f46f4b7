"""What a model needs to correct a search and to explain its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from algestim.data.arrays import Floats
from algestim.search.candidates import Search


def amended(search: Search, amend: Callable[[Search], Search]) -> Search:
    """The search, with a survey that gets the amendment which it has had."""
    return replace(search, survey=search.survey and partial(_amended_survey, amend, search.survey))


def _amended_survey(amend: Callable[[Search], Search], survey: Callable[[], Search]) -> Search:
    return amend(survey())


def spell_point(names: Sequence[str], values: Floats, digits: int = 10) -> str:
    return ", ".join(f"{name} = {value:.{digits}g}" for name, value in zip(names, values, strict=True))
