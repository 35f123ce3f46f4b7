"""log det V and D'V⁻¹D by symmetric elimination, at eight points at once, with a bound on the rounding.

`blocks.py` describes the matrices. Each is held with a vector e of errors: it differs from the exact one by a
matrix Δ with |v'Δv| ≤ (e·|v|)² for every v. Errors from several sources add in squares, entry by entry.

The rounding of an elimination is such a Δ, with e² = γ·diagonal, where γ is the roundoff times the number of
steps (Higham, Accuracy and Stability of Numerical Algorithms, Theorem 10.3). Let the eliminated columns be
L·diag(d)·L', and carry e along: xᵢ = eᵢ + Σₖ |Lᵢₖ|·xₖ. Then e·|v| ≤ x·|L'v|, and with ρ = Σₖ xₖ²/dₖ,

- the logarithm of the eliminated determinant is off by at most ρ + count·ρ², and
- the Schur complement has the errors x/√(1 − ρ).

A block's factors are exact for a matrix between (1 ± ρ)·V. That changes the whole model's log det by at most
ρ for each row of the block, and its squares by a share ρ.

A vector that is off by δ has its square s² changed by at most η·s² + (1 + 1/η)·δ², for any η > 0. The first
term is again a share of the whole, and the second is a Δ. That serves for the errors of the data, and for
whitening a column, which is off by γ·√κ of its length if the block has the condition number κ (Theorem 8.5).

Every error below is twice what these rules need, which covers the factors 1/(1 − ρ) for ρ < `TRUSTED`, and
the rounding of the errors themselves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from algestim.kernels.intervals import interval, log, lower, sqrt, upper
from algestim.kernels.lanes import anywhere, larger, read, select, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.compiled import inner, lean_kernel

EPSILON = 2.0**-52  # twice the roundoff
TRUSTED = 0.01
_HARMLESS = 2e-13  # as a share of the squares, it costs a fiftieth of the gap that a proof allows

# The columns of `layout` and `fronts`. Each table has a last row that holds only the ends.
COPIES, REPLICATES, FIRST_NUMBER, FIRST_COLUMN, IS_TRIANGLE = range(5)
FIRST_BLOCK, FIRST_OWN, FIRST_ENTRY, FIRST_MIX = range(4)
# The rows of the result. D'V⁻¹D may follow them.
LOG_DET, LOG_DET_ERROR, SQUARES, SQUARES_ERROR, RESULTS = range(5)
# A matrix in the workspace is these vectors, and then its lower triangle by rows.
_ERRORS, _VARIANCES, _WEIGHTS, _ROW, _DROPPED, _TRIANGLE = range(6)
# The workspace starts with a running determinant, and then the parameters.
_PRODUCT, _LOW, _HIGH, _THETA = range(4)
# A wide matrix is eliminated in panels of rows that fit the cache, and in tiles that fit the registers.
_PANEL, _TILE = 32, 4
_RUN = 64  # products that are summed at once; short sums keep the bound on the rounding small

# Like `inner`, for steps so short that calling them would take a fifth of the time.
_inlined: Callable[[Any], Any] = register_jitable(error_model="numpy", forceinline=True)


@inner
def room(size: int) -> int:
    return _TRIANGLE * size + size * (size + 1) // 2


def workspace_rows(size: int, widest: int, shared: int) -> int:
    """Beside one for each parameter and each result, and one to align the rest."""
    return _THETA + room(size) + room(widest) + room(shared) + max(size, _PANEL) * (widest + 1)


@lean_kernel
def sweep(
    begin: int,
    end: int,
    points: Any,
    result: Any,
    work: Any,
    matrices: Any,
    reach: Any,
    layout: Any,
    numbers: Any,
    columns: Any,
    fronts: Any,
    owners: Any,
    within: Any,
    blur: Any,
    terms: Any,
    mixes: Any,
    size: int,
    widest: int,
    shared: int,
    accuracy: float,
    restricted: bool,
) -> None:
    """`points` and `result` have a column for each point; those from `begin` to `end` are done."""
    work = work[(WIDTH - np.int64(work.ctypes.data) // 8 % WIDTH) % WIDTH :]  # vectors then fill cache lines
    linear, count, answers = reach.shape[1], len(fronts) - 1, _THETA + len(points)
    block = answers + len(result)
    front = block + room(size)
    total = front + room(widest)
    spare, sums = total + room(shared), total + _TRIANGLE * shared
    # The parameters and the matrices are off by up to eight roundings each, and V sums `linear` products.
    leaf_rounding, whitening = EPSILON * (linear + size + 16), EPSILON * (size + 4)
    for first_point in range(begin, end, WIDTH):
        lanes = min(WIDTH, end - first_point)
        for k in range(len(points)):
            for lane in range(WIDTH):
                work[(_THETA + k) * WIDTH + lane] = points[k, first_point + min(lane, lanes - 1)]
        # A block of infinite variance adds nothing to D'V⁻¹D.
        is_finite, has_limit = splat(1.0), splat(0.0)
        for k in range(len(points)):
            has_limit = select(read(work, _THETA + k) == np.inf, 1.0, has_limit)
            is_finite = 1.0 - has_limit if k < linear else is_finite
        for k in range(1, linear):
            write(work, _THETA + k, select(is_finite > 0, read(work, _THETA + k), 0.0))
        write(work, _PRODUCT, 1.0)
        write(work, _LOW, 0.0)
        write(work, _HIGH, 0.0)
        for row in range(total, spare):
            write(work, row, 0.0)
        doubt, worst, loosest = splat(0.0), splat(0.0), splat(0.0)
        for f in range(count):
            own = fronts[f + 1, FIRST_OWN] - fronts[f, FIRST_OWN]
            width = own + shared
            gram = front + _TRIANGLE * width
            for row in range(gram, front + room(width)):
                write(work, row, 0.0)
            span = fronts[f, FIRST_BLOCK], fronts[f + 1, FIRST_BLOCK]
            places, tables = (block, spare, gram), (matrices, reach, layout, numbers, columns)
            # The compiler knows a tuple's length, and so unrolls the loops for an intercept with a slope.
            if size == 2:
                condition, stretch, copies = _add_blocks(work, places, tables, span, (0, 1), is_finite)
            else:
                condition, stretch, copies = _add_blocks(work, places, tables, span, work[:size], is_finite)

            # An error δ in R changes V by δ·G·R' and its transpose, and R·|G|·R' is at most V + 2I.
            share = 4.0 * accuracy * _root(condition * (1.0 + 2.0 * stretch))
            share = share + condition * (leaf_rounding + whitening)  # whitening takes η = γ·κ
            doubt = doubt + share * (size * copies)
            # Whitening and summing have errors relative to what the blocks added to the diagonal.
            first = fronts[f, FIRST_OWN] + f * shared  # of its columns, among those of all fronts
            for a in range(width):
                rounding = 2 * whitening + EPSILON * (terms[first + a] + 4)
                write(work, front + a, read(work, gram + a * (a + 3) // 2) * rounding)
            for entry in range(width * (width + 1) // 2):
                write(work, gram + entry, read(work, gram + entry) + within[fronts[f, FIRST_ENTRY] + entry])
            # The data's errors take the η that is best for the response.
            last = _root(read(work, front + room(width) - 1)) + blur[first + width - 1] + 1e-150
            eta = blur[first + width - 1] / last + select(has_limit > 0, EPSILON, _HARMLESS)
            relative, absolute = has_limit * 2.0 * eta, stretch * (2.0 + 2.0 / eta)
            eta = eta * (1.0 - has_limit)  # at a limit it joins the errors that tell dependent columns
            doubt, loosest = doubt + eta * (2 * width), larger(loosest, share + 2.0 * eta)
            for a in range(width):
                rounding = EPSILON * (min(a, own, _RUN) + own // _RUN + 8)  # of eliminating earlier columns
                square = read(work, gram + a * (a + 3) // 2) * (relative + rounding)
                square = square + absolute * blur[first + a] ** 2
                write(work, front + a, _root(read(work, front + a) + square))
            for a in range(own):
                write(
                    work,
                    front + _VARIANCES * width + a,
                    read(work, _THETA + owners[fronts[f, FIRST_OWN] + a]),
                )
            for m in range(fronts[f, FIRST_MIX], fronts[f + 1, FIRST_MIX]):
                _mix(work, gram, width, mixes[m, 0], mixes[m, 1], read(work, _THETA + mixes[m, 2]))
            rho = _eliminate(work, front, spare, width, own, True, has_limit)
            worst, doubt = larger(worst, rho), doubt + rho * (1.0 + rho * own)
            for a in range(shared):
                error = read(work, front + own + a)
                write(work, total + a, read(work, total + a) + error * error)
                for c in range(a + 1):
                    value = read(work, gram + (own + a) * (own + a + 1) // 2 + own + c)
                    write(work, sums + a * (a + 1) // 2 + c, read(work, sums + a * (a + 1) // 2 + c) + value)

        for entry in range(len(result) - RESULTS):
            write(work, answers + RESULTS + entry, read(work, sums + entry))
        for a in range(shared):
            square = abs(read(work, sums + a * (a + 3) // 2)) * (EPSILON * (count + shared + 4))
            write(work, total + a, _root(read(work, total + a) + square))
            write(work, total + _VARIANCES * shared + a, np.inf)
        rho = _eliminate(work, total, spare, shared, shared - 1, restricted, has_limit)
        doubt = doubt + rho * (1.0 + rho * shared)
        _take_logarithm(work, 1)
        low, high, error = read(work, _LOW), read(work, _HIGH), read(work, total + shared - 1)
        # Each pivot adds a rounding to the product, and a front's variances are off by a few.
        doubt = doubt + (high - low) + EPSILON * (8 * len(owners) + shared)
        squares = read(work, spare - 1)
        error = error * error + abs(squares) * (loosest + 8 * EPSILON)
        trusted = larger(larger(worst, loosest), rho) < TRUSTED
        write(work, answers + LOG_DET, 0.5 * (low + high))
        write(work, answers + LOG_DET_ERROR, select(trusted, doubt, np.inf))
        write(work, answers + SQUARES, squares)
        write(work, answers + SQUARES_ERROR, select(trusted, error, np.inf))
        for k in range(len(result)):
            for lane in range(lanes):
                result[k, first_point + lane] = work[(answers + k) * WIDTH + lane]


@_inlined
def _root(square: Any) -> Any:
    return upper(sqrt(interval(square, square)))


@inner
def _take_logarithm(work: Any, copies: int) -> None:
    """Move the running product into the sum of logarithms, `copies` times."""
    product = read(work, _PRODUCT)
    logarithm = interval(read(work, _LOW), read(work, _HIGH)) + log(interval(product, product)) * copies
    write(work, _LOW, select(product > 1e-300, lower(logarithm), np.nan))
    write(work, _HIGH, upper(logarithm))
    write(work, _PRODUCT, 1.0)


@_inlined
def _multiply(work: Any, pivot: Any, copies: int) -> None:
    product = read(work, _PRODUCT) * select(pivot > 0, pivot, np.nan)
    write(work, _PRODUCT, product)
    if anywhere(product > 1e100) or anywhere(product < 1e-100):
        _take_logarithm(work, copies)


@inner
def _add_blocks(work: Any, places: Any, tables: Any, span: Any, rows: Any, is_finite: Any) -> Any:
    """Factor the blocks of one front, and add their data to it. Only the length of `rows` matters.

    Returns bounds on their condition numbers and on the norms of their inverses, and their number of copies.
    """
    matrices, reach, layout, numbers, columns = tables
    size, linear = len(rows), reach.shape[1]
    condition, stretch, copies = splat(0.0), splat(1.0), 0
    for b in range(span[0], span[1]):
        magnitude = splat(0.0)
        for k in range(linear):
            magnitude = magnitude + abs(read(work, _THETA + k)) * reach[b, k]
        for entry in range(size * (size + 1) // 2):
            value = splat(0.0)
            for k in range(linear):
                value = value + read(work, _THETA + k) * matrices[b, k, entry]
            write(work, places[0] + _TRIANGLE * size + entry, value)
        inverse_norm = _factor_block(work, places[0], rows, layout[b, COPIES], is_finite)
        condition, stretch = larger(condition, inverse_norm * magnitude), larger(stretch, inverse_norm)
        copies += layout[b, COPIES]
        first, last = layout[b, FIRST_COLUMN], layout[b + 1, FIRST_COLUMN]
        for replicate in range(layout[b, REPLICATES]):
            start = layout[b, FIRST_NUMBER] + replicate * size * (last - first)
            zeros = replicate // size if layout[b, IS_TRIANGLE] else 0  # columns at the start
            _add_whitened(work, places, rows, numbers, start + zeros * size, columns, first + zeros, last)
    return condition, stretch, copies


@_inlined
def _factor_block(work: Any, at: int, rows: Any, copies: int, is_finite: Any) -> Any:
    """V = L·diag(d)·L' in place. Returns ρ for errors of one, which is at least the norm of V⁻¹."""
    size = len(rows)
    if copies > 1 and anywhere(abs(read(work, _PRODUCT) - 1.0) > 0):
        _take_logarithm(work, 1)
    weights, row, matrix, norm = at + _WEIGHTS * size, at + _ROW * size, at + _TRIANGLE * size, splat(0.0)
    for i in range(size):
        mine, error = matrix + i * (i + 1) // 2, splat(1.0)
        pivot = read(work, mine + i)
        for j in range(i):
            entry, other = read(work, mine + j), matrix + j * (j + 1) // 2
            for k in range(j):
                entry = entry - read(work, row + k) * read(work, other + k)
            multiplier = entry * read(work, at + _VARIANCES * size + j)
            write(work, row + j, entry)
            write(work, mine + j, multiplier)
            pivot, error = pivot - entry * multiplier, error + abs(multiplier) * read(work, at + j)
        inverse = select(pivot > 0, 1.0 / pivot, np.nan)
        write(work, at + i, error)
        write(work, at + _VARIANCES * size + i, inverse)
        write(work, weights + i, inverse * is_finite)
        norm = norm + error * error * inverse
        _multiply(work, pivot, copies)
    if copies > 1:
        _take_logarithm(work, copies)
    return norm


@_inlined
def _add_whitened(
    work: Any, places: Any, rows: Any, numbers: Any, start: int, columns: Any, first: int, last: int
) -> None:
    """Add B'V⁻¹B to the front, for the data B at `start`, which is stored by columns."""
    (block, solved, gram), size, touched = places, len(rows), last - first
    matrix, weighted = block + _TRIANGLE * size, solved + size * touched
    for a in range(touched):
        for i in range(size):
            value = splat(numbers[start + a * size + i])
            for j in range(i):
                value = value - read(work, matrix + i * (i + 1) // 2 + j) * read(work, solved + a * size + j)
            write(work, solved + a * size + i, value)
            write(work, weighted + i, value * read(work, block + _WEIGHTS * size + i))
        row = gram + columns[first + a] * (columns[first + a] + 1) // 2
        for c in range(a + 1):
            value = read(work, row + columns[first + c])
            for i in range(size):
                value = value + read(work, weighted + i) * read(work, solved + c * size + i)
            write(work, row + columns[first + c], value)


@inner
def _mix(work: Any, gram: int, width: int, target: int, source: int, factor: Any) -> None:
    """Add a multiple of one column to another, or scale a column if the two are the same."""
    kept = 0.0 if target == source else 1.0
    cross = read(work, gram + _place(target, source)) * (2 * kept)
    corner = (cross + read(work, gram + _place(source, source)) * factor) * factor
    corner = corner + read(work, gram + _place(target, target)) * kept
    for j in range(width):
        place = gram + _place(target, j)
        write(work, place, read(work, place) * kept + read(work, gram + _place(source, j)) * factor)
    write(work, gram + _place(target, target), corner)


@inner
def _place(i: int, j: int) -> int:
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


@inner
def _eliminate(work: Any, at: int, spare: int, size: int, count: int, counted: bool, has_limit: Any) -> Any:
    """Eliminate the first `count` columns, whose effects have the given variances. Returns ρ.

    At a limit, where some variance is infinite, columns can be dependent. One whose remaining products with
    itself and all later columns are zero to within their rounding is taken to be so, and is dropped.
    """
    weights, dropped, matrix = at + _WEIGHTS * size, at + _DROPPED * size, at + _TRIANGLE * size
    rho = splat(0.0)
    for top in range(0, size, _PANEL):
        bottom = min(top + _PANEL, size)
        for left in range(0, bottom, _TILE):
            done = 0  # how many columns' products have been subtracted from the tile
            for i in range(max(top, left), bottom):
                # `row` holds L·diag(d), and the matrix L.
                mine, row, error = matrix + i * (i + 1) // 2, spare + (i - top) * size, read(work, at + i)
                if i % _TILE == 0:
                    done = min(left, count) if left < i <= bottom - _TILE else 0
                    for k in range(0, done, _RUN):
                        _subtract_tile(work, matrix, row, size, i, left, k, min(k + _RUN, done))
                for j in range(left, min(left + _TILE, i + 1)):
                    other, entry = matrix + j * (j + 1) // 2, read(work, mine + j)
                    for k in range(done, min(j, count), _RUN):
                        entry = entry - _dot(work, row + k, other + k, min(min(j, count) - k, _RUN))
                    if j < min(i, count):
                        write(work, row + j, entry)
                        stray = abs(entry) * read(work, dropped + j) > 2.0 * error * read(work, at + j)
                        entry = entry * read(work, weights + j)
                        rho, error = select(stray, np.inf, rho), error + abs(entry) * read(work, at + j)
                    write(work, mine + j, entry)
                write(work, at + i, error)
                if i < min(left + _TILE, count):
                    entry, variance = read(work, mine + i), read(work, at + _VARIANCES * size + i)
                    is_free = variance == np.inf
                    is_dropped = select(is_free, select(entry > 2.0 * error * error, 0.0, has_limit), 0.0)
                    pivot = select(is_dropped > 0, 1.0, select(is_free, entry, 1.0 + variance * entry))
                    weight = select(pivot > 0, select(is_free, 1.0 - is_dropped, variance) / pivot, np.nan)
                    write(work, dropped + i, is_dropped)
                    write(work, weights + i, weight)
                    rho = rho + error * error * abs(weight)
                    if counted:
                        _multiply(work, pivot, 1)
    return rho


@inner
def _subtract_tile(
    work: Any, matrix: int, row: int, stride: int, i: int, j: int, begin: int, end: int
) -> None:
    """Take the products of the columns `begin` to `end` from the tile whose corner is (i, j)."""
    zero, other = splat(0.0), matrix + j * (j + 1) // 2
    first = second = third = fourth = zero, zero, zero, zero
    for k in range(begin, end):
        at = other + k
        column = (
            read(work, at),
            read(work, at + j + 1),
            read(work, at + 2 * j + 3),
            read(work, at + 3 * j + 6),
        )
        first = _plus(first, read(work, row + k), column)
        second = _plus(second, read(work, row + stride + k), column)
        third = _plus(third, read(work, row + 2 * stride + k), column)
        fourth = _plus(fourth, read(work, row + 3 * stride + k), column)
    for a, sums in enumerate((first, second, third, fourth)):
        for c in range(_TILE):
            at = matrix + _place(i + a, j + c)
            write(work, at, read(work, at) - sums[c])


@inner
def _plus(sums: Any, factor: Any, terms: Any) -> Any:
    (a, b, c, d), (e, f, g, h) = sums, terms
    return a + factor * e, b + factor * f, c + factor * g, d + factor * h


@_inlined
def _dot(work: Any, left: int, right: int, count: int) -> Any:
    """Two sums side by side keep the processor busy."""
    even, odd = splat(0.0), splat(0.0)
    for k in range(0, count - 1, 2):
        even = even + read(work, left + k) * read(work, right + k)
        odd = odd + read(work, left + k + 1) * read(work, right + k + 1)
    if count % 2:
        even = even + read(work, left + count - 1) * read(work, right + count - 1)
    return even + odd
