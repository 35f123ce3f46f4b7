"""The scanner and parser of the `formulae` library, changed where R reads a formula differently."""

import re
from typing import Any

from formulae.expr import Binary, Unary
from formulae.parser import ParseError, Parser
from formulae.scanner import ScanError, Scanner
from formulae.token import Token

FAILURES = (ScanError, ParseError)

_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NAME = re.compile(r"([^\W\d]|\.)[\w.]*")
_SIGNS = {"^": ("STAR_STAR", "^"), "**": ("STAR_STAR", "^"), "||": ("PIPE", "||")}


class _Scanner(Scanner):  # type: ignore[misc]
    """Adds `^`, `||`, numbers such as 1e-3, and names that start with a dot or an underscore."""

    def scan_token(self) -> None:
        code, start = self.code, self.start
        if number := _NUMBER.match(code, start):
            self._take(number[0], Token("NUMBER", number[0], float(number[0])))
        elif name := _NAME.match(code, start):
            self._take(name[0], Token("IDENTIFIER", name[0]))
        elif sign := next((sign for sign in _SIGNS if code.startswith(sign, start)), None):
            self._take(sign, Token(*_SIGNS[sign]))
        elif code[start] == "`" and "`" not in code[start + 1 :]:
            raise ScanError("A backtick is not closed")
        else:
            super().scan_token()

    def _take(self, text: str, token: Any) -> None:
        self.current += len(text)
        self.tokens.append(token)


class _Parser(Parser):  # type: ignore[misc]
    """Reads -x^2 as -(x^2), and a^b^c as a^(b^c)."""

    def multiple_interaction(self) -> Any:
        if self.match(["PLUS", "MINUS"]):
            return Unary(self.previous(), self.multiple_interaction())
        base = self.call()
        return Binary(base, self.previous(), self.multiple_interaction()) if self.match("STAR_STAR") else base


def syntax_tree(formula: str) -> Any:
    parser = _Parser(_Scanner(formula or " ").scan(add_intercept=False))
    tree = parser.parse()
    if not parser.at_end():
        hint = ". A random term goes in brackets, as in (1 | group)" if parser.check("PIPE") else ""
        raise ParseError(f"{parser.peek().lexeme!r} is out of place{hint}")
    return tree
