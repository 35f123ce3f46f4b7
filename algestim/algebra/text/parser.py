"""Text to expressions, by a grammar of our own: nothing is ever evaluated.

relation = sum {("=" | ">" | ...) sum} [";"]        product = signed {("*" | "/") signed}
sum      = product {("+" | "-") product}            signed  = {"+" | "-"} primary ["^" signed]
primary  = number | name | function "(" sum ")" | "(" sum ")"
"""

import re
from collections.abc import Collection
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from flint import fmpq

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import (
    ONE,
    PI,
    Expression,
    constant,
    power,
    product,
    reciprocal,
    symbol,
    term,
    total,
)
from algestim.algebra.numbers.rationals import check_size, rational
from algestim.algebra.text.functions import FUNCTIONS, OF_NUMBERS, SYNONYMS, admits, substitution
from algestim.runtime.deadline import check
from algestim_bridges.errors import InputError

PI_SPELLINGS = ("pi", "π")
BUILT_IN = frozenset({"I", *PI_SPELLINGS})  # numbers in text, unless declared as names
MAX_NESTING = 100
MAX_CHARACTERS = 20_000_000

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LOWER = str.maketrans(_RAISED, "0123456789-")
_PASTED = str.maketrans("−–—×·⋅∗÷", "---****/")  # one character for one, so columns stay right
_RELATIONS = {"=": "=", "==": "=", "!=": "!=", "≠": "!=", "≥": ">=", "≤": "<="} | {
    sign: sign for sign in (">", "<", ">=", "<=")
}
_NAME = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*(?:\[[0-9]+(?:,[0-9]+)*\])?"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?:j\b)?"
_TOKEN = rf"{_NAME}|{_NUMBER}|\*\*|[=!<>]=|[{_RAISED}]+|\S"
_IS_NAME, _IS_NUMBER = re.compile(_NAME).fullmatch, re.compile(_NUMBER).fullmatch
_END = " "


class ParseError(InputError):
    """Text that cannot be read. `line` and `column` count from 1, within equation number `equation` + 1."""

    def __init__(self, reason: str, text: str, offset: int, equation: int | None = None) -> None:
        super().__init__(reason, text, offset, equation)
        self.reason, self.equation = reason, equation
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - text.rfind("\n", 0, offset)
        self._near = " ".join(text[max(0, offset - 30) : offset + 30].split())

    def __str__(self) -> str:
        which = "" if self.equation is None else f"Equation {self.equation + 1}, "
        return f"{which}line {self.line}, {self.within_line}"

    @property
    def within_line(self) -> str:
        return f"column {self.column}: {self.reason} (in {self._near!r})"


class UndeclaredNameError(ParseError):
    """A name that is not among those given. A caller that knows where to declare it sets `advice`."""

    advice = ""

    def __str__(self) -> str:
        return f"{super().__str__()}. {self.advice}" if self.advice else super().__str__()


@lru_cache(maxsize=16)
def _token_pattern(names: frozenset[str]) -> re.Pattern[str]:
    """Declared names such as `test score` or `x.1` are tokens too, longest first."""
    unusual = sorted((name for name in names if not _IS_NAME(name)), key=len, reverse=True)
    lettered = [re.escape(name) + r"(?!\w)" for name in unusual if not _IS_NUMBER(name)]
    return re.compile("|".join([*lettered, _TOKEN]))


class Parser:
    """Reads one text. `denominators` then holds everything divided by, even where it cancelled."""

    def __init__(self, text: str, names: Collection[str] | None, functions: Collection[str] = ()) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"An equation has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
        self._text = text if text.isascii() else text.translate(_PASTED)
        self._names = None if names is None else frozenset(names)
        self._functions = functions
        self._pattern = _token_pattern(self._names or frozenset())
        self._tokens: list[str] = [*self._pattern.findall(self._text), _END]
        self._at = self._depth = 0
        self._known: dict[str, str | fmpq | Expression] = {}
        self.denominators: list[Expression] = []
        self.logarithms: list[Expression] = []  # their arguments, likewise
        self.calls: list[Expression] = []  # the value of each function and real power, likewise
        self.found: set[str] = set()

    def relation(self, allowed: Collection[str], most: int) -> tuple[list[Expression], list[str]]:
        """The whole text, as sides and the signs between them."""
        try:
            sides, signs = [self._sum()], list[str]()
            while _RELATIONS.get(self._tokens[self._at]) in allowed and len(signs) < most:
                signs.append(_RELATIONS[self._tokens[self._at]])
                self._at += 1
                sides.append(self._sum())
        except ParseError:
            raise
        except InputError as error:
            raise self._error(str(error).rstrip("."), self._at - 1) from None
        while self._tokens[self._at] == ";":
            self._at += 1
        if self._tokens[self._at] != _END:
            raise self._unexpected()
        return sides, signs

    def _error(self, reason: str, token: int, kind: type[ParseError] = ParseError) -> ParseError:
        match = next(islice(self._pattern.finditer(self._text), token, None), None)
        return kind(reason, self._text, match.start() if match else len(self._text.rstrip()))

    def _unexpected(self) -> ParseError:
        token = self._tokens[self._at]
        hint = "; write * for a product" if token[0].isalnum() or token == "(" else ""
        return self._error(f"unexpected {token[:40]!r}{hint}", self._at)

    def _sum(self) -> Expression:
        parts = [self._product()]
        while self._tokens[self._at] in ("+", "-"):
            parts.append(self._product())
        return parts[0] if len(parts) == 1 else total(parts, limited=True)

    def _product(self) -> Expression:
        # Most factors are bare names and numbers, which are gathered without building expressions.
        coefficient, powers, others = ONE, dict[str, int](), []
        dividing = False
        check()
        while True:
            negative, base, times = self._signed()
            if dividing and times < 0:  # 1/x^-1 divides by x too
                self._raise(base, times)
            times = -times if dividing else times
            coefficient = -coefficient if negative else coefficient
            if isinstance(base, str) and times > 0:
                powers[base] = powers.get(base, 0) + times
            elif isinstance(base, fmpq) and (times == 1 or (times == -1 and base)):
                coefficient = coefficient * base if times == 1 else coefficient / base
                check_size(coefficient.height_bits())
            else:
                others.append(self._raise(base, times))
            if self._tokens[self._at] not in ("*", "/"):
                break
            dividing = self._tokens[self._at] == "/"
            self._at += 1
        return product([term(coefficient, powers), *others]) if others else term(coefficient, powers)

    def _raise(self, base: str | fmpq | Expression, times: int) -> Expression:
        expression = symbol(base) if isinstance(base, str) else constant(base)
        if times < 0 and not expression.as_number():
            self.denominators.append(expression)
        return (reciprocal(expression) if times < 0 else expression) ** abs(times)

    def _signed(self) -> tuple[bool, str | fmpq | Expression, int]:
        negative = False
        while (token := self._tokens[self._at]) in ("+", "-"):
            negative ^= token == "-"
            self._at += 1
        base = self._known.get(token)
        if base is None:
            base = self._primary()
        else:
            self._at += 1
        token = self._tokens[self._at]
        if token in ("^", "**"):
            self._at += 1
            return negative, *self._power(base)
        if token[0] in _RAISED:
            if not re.fullmatch(r"-?[0-9]{1,18}", token.translate(_LOWER)):
                raise self._unexpected()
            self._at += 1
            return negative, base, int(token.translate(_LOWER))
        return negative, base, 1

    def _power(self, base: str | fmpq | Expression) -> tuple[str | fmpq | Expression, int]:
        """Read the exponent of `base`. Gives a factor, and the whole power to raise it to."""
        start = self._at
        self._nest(1)
        negative, size, times = self._signed()
        self._nest(-1)
        exponent = size if isinstance(size, fmpq) and times == 1 else self._raise(size, times)
        number = (exponent, 0) if isinstance(exponent, fmpq) else exponent.as_number()
        if number is None or number[1] or number[0].q != 1:
            operands = self._raise(base, 1), constant(-exponent if negative else exponent)
            if not admits(self._functions, "sqrt", *operands):
                raise self._error(
                    "an exponent must be a whole number" + self._advice("sqrt", *operands), start
                )
            self.calls.append(power(*operands))
            return self.calls[-1], 1
        if number[0].height_bits() > 64:
            raise self._error("this exponent is past the limit of 2**64", start)
        return base, -int(number[0].p) if negative else int(number[0].p)

    def _advice(self, name: str, *operands: Expression) -> str:
        advice = substitution(name, *operands) if OF_NUMBERS in self._functions else ""
        return f". {advice[:-1]}" if advice else ""

    def _nest(self, change: int) -> None:
        self._depth += change
        if self._depth > MAX_NESTING:
            raise self._error(f"nested more than {MAX_NESTING} deep, which is the limit", self._at)

    def _primary(self) -> str | fmpq | Expression:
        token = self._tokens[self._at]
        if token == "(":
            return self._bracketed()
        if token == _END:
            raise self._error("the text ends where a number or a name should follow", self._at)
        if _IS_NUMBER(token):
            self._at += 1
            self._known[token] = self._number(token)
        elif self._names is not None and token in self._names:
            self._at += 1
            self._known[token] = token
        elif not _IS_NAME(token):
            raise self._unexpected()
        elif self._tokens[self._at + 1] == "(":
            return self._call(token)
        else:
            self._known[token] = self._undeclared(token)
            self._at += 1
        return self._known[token]

    def _number(self, token: str) -> fmpq | Expression:
        if token.endswith("j"):
            return symbol(UNIT) * self._number(token[:-1])
        try:
            return fmpq(int(token)) if len(token) < 100 and token.isdigit() else rational(Decimal(token))
        except InvalidOperation:
            raise self._error("this number is out of range", self._at - 1) from None

    def _undeclared(self, name: str) -> str | Expression:
        self.found.add(name)
        if name in PI_SPELLINGS and "pi" in self._functions:
            return PI
        if name == "I":
            return UNIT
        if self._names is not None:
            close = get_close_matches(name, self._names, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the names are {sorted(self._names)[:20]}"
            raise self._error(f"undeclared name {name!r}; {hint}", self._at, UndeclaredNameError)
        return name

    def _call(self, name: str) -> Expression:
        name, start = SYNONYMS.get(name, name), self._at
        allowed = ", ".join(["polynomial", "rational", *filter(FUNCTIONS.get, self._functions)])
        allowed = " and ".join(allowed.rsplit(", ", 1))
        refusal = f"the function {name}() is not supported: only {allowed} terms are"
        if name not in FUNCTIONS and not substitution(name, ""):
            raise self._error(f"{refusal} (write * for a product)", start)
        self._at += 1
        argument = self._bracketed()
        if not admits(self._functions, name, argument):
            raise self._error(refusal + self._advice(name, argument), start)
        if name == "log":
            self.logarithms.append(argument)
        self.calls.append(FUNCTIONS[name](argument))
        return self.calls[-1]

    def _bracketed(self) -> Expression:
        opening = self._at
        self._nest(1)
        self._at += 1
        inside = self._sum()
        if self._tokens[self._at] == _END:
            raise self._error("this bracket is never closed", opening)
        if self._tokens[self._at] != ")":
            raise self._unexpected()
        self._at += 1
        self._nest(-1)
        return inside
