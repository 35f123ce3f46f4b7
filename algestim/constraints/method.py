"""The kinds of test, with what a summary says about each."""

from enum import Enum


class Method(Enum):
    """The four tests. Their values name them in `simulate` and on the command line."""

    INCOMPLETE = "incomplete"
    BLOCKS = "blocks"
    PLUG_IN = "plug-in"
    LIKELIHOOD_RATIO = "likelihood-ratio"

    @property
    def title(self) -> str:
        return _DESCRIPTIONS[self][0]

    @property
    def explanation(self) -> str:
        return _DESCRIPTIONS[self][1]


_DESCRIPTIONS = {
    Method.INCOMPLETE: (
        "Incomplete U-statistic",
        "The level is asymptotic, and holds near singular points too.",
    ),
    Method.BLOCKS: ("Independent blocks", "The level is asymptotic, and holds near singular points too."),
    Method.PLUG_IN: ("Plug-in", "The level is asymptotic, and can be far off near singular points."),
    Method.LIKELIHOOD_RATIO: ("Likelihood ratio", "The level assumes Gaussian data and a regular point."),
}
