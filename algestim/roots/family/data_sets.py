"""Read data sets: a row of values for the parameters of a family."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, constant, symbol
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.numbers.rounding import read_float, unmarked
from algestim.algebra.system import System
from algestim.algebra.text.reading import read_equation
from algestim.data.labels import match_rows
from algestim.homotopy.parameter.routes import Routes, StartSolutions
from algestim.kernels.precision import DOUBLE, DOUBLE_DOUBLE, Exact, Table
from algestim.roots.certificates.given_points import read_points
from algestim.roots.options import Settings
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

_ZERO = fmpq(0)
_ROUGH = 0.01  # the distance of a user's solution from its root, relative to the largest coordinate


@dataclass(frozen=True)
class DataSets:
    """Floats stand for their shortest decimal spelling. Anything else is held as exact pairs."""

    cells: NDArray[Any]
    numbers: range | None = None  # of the rows in the user's table, if it has several
    originals: NDArray[Any] | None = None  # of exact pairs, among which there may have been floats

    @classmethod
    def read(cls, rows: Any, parameters: Sequence[str]) -> DataSets:
        if hasattr(rows, "columns"):
            rows = _by_name({str(name): rows[name] for name in rows.columns}, parameters, len(rows))
        elif isinstance(rows, Mapping):
            rows = _by_name(_named(rows, parameters), parameters, None)
        elif not isinstance(rows, np.ndarray):
            if isinstance(rows, str) or not hasattr(rows, "__iter__"):
                raise InputError(f"Expected a row of values for each data set, not {rows!r}.")
            rows = [_in_order(row, parameters) for row in checked(rows)]
        cells = _as_array(rows, None if isinstance(rows, np.ndarray) else object)
        cells = cells.reshape(0, len(parameters)) if cells.shape == (0,) else cells
        if cells.ndim != 2 or cells.shape[1] != len(parameters):
            raise InputError(
                f"Each data set needs one number for each of {list(parameters)}, "
                f"but the table has shape {cells.shape}."
            )
        numbers = range(len(cells)) if len(cells) > 1 else None
        if _are_doubles(cells):
            cells = cells.astype(float)
            if len(bad := np.argwhere(~np.isfinite(cells))):
                row, column = bad[0]
                raise InputError(
                    f"{_place(cells, row, parameters[column])} is {cells[row, column]}, not finite."
                )
            return cls(cells, numbers)
        pairs = np.empty(cells.shape, object)
        for (row, column), cell in checked(np.ndenumerate(cells)):
            try:
                pairs[row, column] = _exact(cell)
            except InputError as error:
                raise InputError(f"{_place(cells, row, parameters[column])}: {error}") from None
        return cls(pairs, numbers, cells)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> DataSets:
        numbers = self.numbers[rows] if self.numbers and isinstance(rows, slice) else None
        return DataSets(self.cells[rows], numbers, None if self.originals is None else self.originals[rows])

    @property
    def are_floats(self) -> bool:
        return bool(self.cells.dtype != object)

    def exact(self, row: int) -> list[Exact]:
        cells = self.cells[row].tolist()
        return [(rational(cell), _ZERO) for cell in cells] if self.are_floats else cells

    def nearest(self) -> NDArray[Any]:
        if self.are_floats:
            return self.cells
        return DOUBLE.exact(self.cells.ravel().tolist()).reshape(self.cells.shape)

    def table(self) -> Table:
        """To 32 digits, as certificates need them."""
        if not self.are_floats:
            return DOUBLE_DOUBLE.exact(self.cells.ravel().tolist()).reshape(*self.cells.shape, 2)
        return np.stack([self.cells, _decimal_remainders(self.cells)], axis=-1).astype(complex)

    def are_real(self) -> NDArray[np.bool_]:
        if self.are_floats:
            return np.ones(len(self), bool)
        return np.array([not any(im for _, im in row) for row in self.cells.tolist()], bool)

    def system(self, routes: Routes, row: int) -> System:
        """The family's equations for one data set."""
        pairs = zip(routes.system.parameters, self.exact(row), strict=True)
        with self.naming(row):
            return routes.at({name: symbol(UNIT) * im + re if im else re for name, (re, im) in pairs})

    def meant(self, system: System, row: int) -> tuple[DataSets, System]:
        """One data set and its equations, with floats read as in equations: see `algebra.rounding`."""
        given = (self.cells if self.originals is None else self.originals)[row].tolist()
        values = [
            _meant(cell) if isinstance(cell, float | complex) else symbol(UNIT) * im + re
            for cell, (re, im) in zip(given, self.exact(row), strict=True)
        ]
        pairs = np.fromiter((unmarked(value).as_number() for value in values), object)
        with self.naming(row):
            filled = (system.marked or system).substitute(dict(zip(system.parameters, values, strict=True)))
        return DataSets(pairs[None]), System.read(filled, filled.variables)

    @contextmanager
    def naming(self, row: int) -> Iterator[None]:
        """Within it, an error says which row of the user's table is at fault."""
        try:
            yield
        except InputError as error:
            raise InputError(f"In row {self.numbers[row]}: {error}" if self.numbers else str(error)) from None


def _meant(number: complex) -> Expression:
    if isinstance(number, complex):
        return _meant(number.real) + symbol(UNIT) * _meant(number.imag)
    above, below = float(number).as_integer_ratio()
    zeros = max((above & -above).bit_length() - 1, 0)
    exponent = zeros - below.bit_length() + 1
    return read_float(repr(float(number)), above >> zeros, exponent, sys.float_info.mant_dig, marked=True)


def read_solutions(solutions: Any, routes: Routes, settings: Settings) -> StartSolutions:
    """The distinct simple roots that a user's points stand for, with their data set."""
    system = routes.system
    if not isinstance(solutions, tuple | list) or len(solutions) != 2:
        raise InputError("solutions must be a pair: values for the parameters, and a table of roots.")
    if len(system) != len(system.variables) or not system.parameters:
        raise InputError("solutions needs a family with parameters, and as many equations as variables.")
    data, points = (
        DataSets.read([solutions[0]], system.parameters),
        read_points(solutions[1], system.variables),
    )
    if not len(points):
        raise InputError("solutions holds no root.")
    with settings.work() as work:
        roots = routes.enclose(points, data.table(), np.zeros(len(points), np.int64), work)
    near = np.abs(roots.points - points).max(axis=1) <= _ROUGH * (_ROUGH + np.abs(points).max(axis=1))
    if len(strays := np.flatnonzero(~(roots.proved & near))):
        raise InputError(
            f"Row {strays[0]} of solutions is not close to a simple root for these values. Check the order "
            f"of its entries, which is {list(system.variables)}, or give more digits, or leave it out."
        )
    return StartSolutions(data.nearest()[0].astype(complex), roots.distinct().points)


def _as_array(values: Any, dtype: Any = None) -> NDArray[Any]:
    parts = values if isinstance(values, list) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise InputError("Some values are masked; every parameter needs a number.")
    try:
        return np.asarray(values, dtype)
    except ValueError:
        raise InputError(
            "The values are ragged; each data set needs one number for each parameter."
        ) from None


def _decimal_remainders(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    distinct, places = np.unique(cells, return_inverse=True)
    remainders = []
    for value in distinct.tolist():
        (p, q), (above, below) = Decimal(repr(value)).as_integer_ratio(), value.as_integer_ratio()
        remainders.append((p * below - above * q) / (q * below))
    return np.array(remainders)[places].reshape(cells.shape)


def _are_doubles(cells: NDArray[Any]) -> bool:
    if cells.dtype == object:
        return all(
            isinstance(x, float) or (isinstance(x, int | np.integer) and abs(int(x)) < 2**53)
            for x in checked(cells.flat)
        )
    return bool(cells.dtype == float or (cells.dtype.kind in "iub" and (np.abs(cells) < 2.0**53).all()))


def _exact(cell: Any) -> Exact:
    if isinstance(cell, Number | fmpq | fmpz):
        number = constant(cell).as_number()
    elif (isinstance(cell, str) and "=" not in cell) or getattr(cell, "is_number", False):
        number = read_equation(cell).as_number()
    else:
        number = None
    if number is None:
        raise InputError(f"{cell!r} is not a number.")
    return number


def _place(cells: NDArray[Any], row: int, name: str) -> str:
    return f"The value of {name}" + (f" in row {row}" if len(cells) > 1 else "")


def _named(values: Any, parameters: Sequence[str]) -> dict[str, Any]:
    named = {str(name): value for name, value in values.items()}
    if strangers := set(named).difference(parameters):
        raise InputError(f"{min(strangers)!r} is not a parameter; they are {list(parameters)}.")
    return named


def _picked(named: Mapping[str, Any], parameters: Sequence[str]) -> list[Any]:
    if missing := [name for name in parameters if name not in named]:
        raise InputError(f"The parameter {missing[0]!r} has no value; {list(parameters)} are needed.")
    return [named[name] for name in parameters]


def _in_order(row: Any, parameters: Sequence[str]) -> Any:
    return _picked(_named(row, parameters), parameters) if hasattr(row, "items") else row


def _by_name(columns: Mapping[str, Any], parameters: Sequence[str], count: int | None) -> NDArray[Any]:
    picked = [
        _as_array(column, None if hasattr(column, "dtype") else object)  # a list may mix kinds of number
        for column in match_rows(_picked(columns, parameters), "The columns")
    ]
    if any(column.ndim != 1 or column.shape != picked[0].shape for column in picked):
        raise InputError("Each parameter needs one column of values, and all columns the same length.")
    if not all(map(_are_doubles, picked)):
        # Stacking would round long integers, and respell short floats.
        picked = [np.fromiter(column, object) for column in picked]
    return np.column_stack(picked) if picked else np.zeros((count or 0, 0))
