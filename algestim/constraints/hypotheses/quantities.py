"""The quantities that a written constraint may name: cov, var, mean, moment and P, and their short forms."""

import re

from algestim.constraints.hypotheses.hypothesis import MAX_ORDER
from algestim.constraints.hypotheses.parameters import Cell, CovarianceEntry, Moment
from algestim_bridges.errors import InputError

QUOTED = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_CALL = rf"""(?:cov|var|mean|E|moment|P)\s*\((?:{QUOTED}|[^()"'\n])*\)"""
_SHORT = r"[sp](?:_?[0-9]{1,9}(?:_[0-9]{1,9})*)(?!\w)"
QUANTITY = re.compile(rf"(?<![\w.])(?:{_CALL}|{_SHORT})")

_WORD = rf"""\s*({QUOTED}\s*|[^\s,*^="'][^,*^="']*)"""
_FACTOR = re.compile(rf"{_WORD}(?:(?:\^|\*\*)\s*([1-9][0-9]?)\s*)?(?:[,*](?!$)|$)")
_ASSIGNMENT = re.compile(rf"{_WORD}==?{_WORD}(?:,(?!$)|$)")

Quantity = CovarianceEntry | Moment | Cell


def read_quantity(text: str) -> Quantity:
    """`text` matches QUANTITY. A centred Moment stands for a central moment here."""
    function, bracket, inside = text.removesuffix(")").partition("(")
    if not bracket:
        return _short_form(text)
    function = function.strip()
    if function == "P":
        pairs = sorted((_unquote(name), _unquote(level)) for name, level in _parts(_ASSIGNMENT, inside))
        if not pairs:
            raise InputError(f"Cannot read {text!r}. Write a cell probability like P(smoker=yes, grade=2).")
        return Cell(*zip(*pairs, strict=True))
    columns = sorted(
        _unquote(name) for name, power in _parts(_FACTOR, inside) for _ in range(int(power or 1))
    )
    is_plain = not set(re.sub(QUOTED, "", inside)) & set("*^")
    if function in ("cov", "var"):
        if not is_plain or len(columns) != (2 if function == "cov" else 1):
            raise InputError(f"Cannot read {text!r}. Write cov(a, b) or var(a), with names of columns.")
        return CovarianceEntry((columns[0], columns[-1]))
    if not 0 < len(columns) <= MAX_ORDER:
        raise InputError(
            f"Cannot read {text!r}. It takes a product of up to {MAX_ORDER} columns, as in {function}(a^2*b)."
        )
    return Moment(tuple(columns), centred=function == "moment")


def _short_form(text: str) -> Quantity:
    """s12 is the first two columns' covariance, and p12 the chance that they take the levels 1 and 2."""
    digits = text[1:].removeprefix("_")
    indices = digits.split("_") if "_" in digits else list(digits)
    if text[0] == "p":
        return Cell(tuple(range(len(indices))), tuple(indices))
    positions = sorted(int(index) - 1 for index in indices)
    if len(positions) != 2 or -1 in positions:
        raise InputError(f"Unknown name {text!r}. Number covariances from 1, like s12 or s_1_12.")
    return CovarianceEntry((positions[0], positions[1]))


def _parts(pattern: re.Pattern[str], text: str) -> list[tuple[str, ...]]:
    """The groups of each match, if the matches cover the text; otherwise none."""
    parts, at = [], 0
    while match := pattern.match(text, at):
        parts.append(match.groups())
        at = match.end()
    return parts if at == len(text) else []


def _unquote(word: str) -> str:
    word = word.strip()
    return word[1:-1] if word[0] in "\"'" else word
