"""The part of Faugère's F4 that sees only monomials: which pairs to keep, and which rows a matrix needs."""

from typing import Any

from algestim.runtime.compiled import inner, lean_kernel

NO_ROOM = -1


@inner
def _divides(small: Any, i: int, large: Any, j: int) -> bool:
    for k in range(small.shape[1]):  # noqa: SIM110 - numba has no all() of a generator
        if small[i, k] > large[j, k]:
            return False
    return True


@inner
def _has_lcm(leads: Any, i: int, j: int, lcms: Any, pair: int) -> bool:
    for k in range(leads.shape[1]):  # noqa: SIM110
        if max(leads[i, k], leads[j, k]) != lcms[pair, k]:
            return False
    return True


@inner
def _swap(pairs: Any, lcms: Any, i: int, j: int) -> None:
    for k in range(2):
        pairs[i, k], pairs[j, k] = pairs[j, k], pairs[i, k]
    for k in range(lcms.shape[1]):
        lcms[i, k], lcms[j, k] = lcms[j, k], lcms[i, k]


@inner
def _degree(monomials: Any, i: int) -> int:
    degree = 0
    for k in range(monomials.shape[1]):
        degree += monomials[i, k]
    return degree


@lean_kernel
def set_aside(pairs: Any, lcms: Any, count: int) -> int:
    """Of the first `count` pairs, move those of the lowest degree to the end. Returns the others' count."""
    lowest, others = _degree(lcms, 0), 0
    for pair in range(count):
        lowest = min(lowest, _degree(lcms, pair))
    for pair in range(count):
        if _degree(lcms, pair) > lowest:
            _swap(pairs, lcms, pair, others)
            others += 1
    return others


@lean_kernel
def admit(leads: Any, alive: Any, new: int, pairs: Any, lcms: Any, count: int) -> int:
    """Add polynomial `new` to the basis, by the criteria of Gebauer and Möller. Returns the pairs' count.

    There must be room for `new` more pairs.
    """
    old = 0
    for pair in range(count):
        if (
            not _divides(leads, new, lcms, pair)
            or _has_lcm(leads, pairs[pair, 0], new, lcms, pair)
            or _has_lcm(leads, pairs[pair, 1], new, lcms, pair)
        ):
            _swap(pairs, lcms, pair, old)
            old += 1
    count = old
    for other in range(new):
        if not alive[other]:
            continue
        alive[other] = not _divides(leads, new, leads, other)
        # Coprime leads reduce to zero. Their pair stays for now, marked, to strike out others.
        pairs[count, 0], pairs[count, 1] = other, -1
        for k in range(leads.shape[1]):
            lcms[count, k] = max(leads[other, k], leads[new, k])
            if min(leads[other, k], leads[new, k]) > 0:
                pairs[count, 1] = new
        rival = old
        while rival < count and not _divides(lcms, rival, lcms, count):
            rival += 1
        if rival < count:
            if pairs[count, 1] < 0 and _divides(lcms, count, lcms, rival):
                pairs[rival, 1] = -1
            continue
        kept = old
        for pair in range(old, count + 1):
            if pair == count or not _divides(lcms, count, lcms, pair):
                _swap(pairs, lcms, pair, kept)
                kept += 1
        count = kept
    for pair in range(old, count):
        if pairs[pair, 1] >= 0:
            _swap(pairs, lcms, pair, old)
            old += 1
    alive[new] = True
    return old


@lean_kernel
def gather(
    store: Any, salt: Any, reducers: Any, leads: Any, seeds: int, matrix: Any, keys: Any, table: Any
) -> int:
    """Lay out the first `seeds` rows, and a reducer for every monomial that has one. Returns the rows' count.

    Row r is the multiple of polynomial `sources[r]` whose lead is `targets[r]`. Each monomial met gets the
    next row, whose source is -1 if nothing reduces it, and that row's number names its column. Monomials are
    told apart by `keys`, a linear form in the exponents with the random coefficients `salt`.
    """
    starts, terms, exponents, hashes = store
    sources, targets, offsets, entries = matrix
    row, rows, used = 0, seeds, 0
    while row < rows:
        if row >= seeds:
            choice = 0
            while choice < len(reducers) and not _divides(leads, reducers[choice], targets, row):
                choice += 1
            sources[row] = reducers[choice] if choice < len(reducers) else -1
        offsets[row] = used
        if sources[row] >= 0:
            first, last = starts[sources[row]], starts[sources[row] + 1]
            if used + last - first > len(entries) or rows + last - first > len(sources):
                return NO_ROOM
            shift = -hashes[terms[first]]
            for k in range(len(salt)):
                shift += salt[k] * targets[row, k]
            for term in range(first, last):
                key = hashes[terms[term]] + shift
                slot = (key >> 24) & (len(table) - 1)
                while table[slot] and keys[table[slot]] != key:
                    slot = (slot + 1) & (len(table) - 1)
                if not table[slot]:
                    table[slot], keys[rows] = rows, key
                    for k in range(len(salt)):
                        targets[rows, k] = (
                            exponents[terms[term], k] + targets[row, k] - exponents[terms[first], k]
                        )
                    rows += 1
                entries[used] = table[slot]
                used += 1
        row += 1
    offsets[rows] = used
    return rows


@inner
def _comes_before(sources: Any, targets: Any, degrees: Any, i: int, j: int) -> bool:
    if (sources[i] < 0) != (sources[j] < 0):
        return bool(sources[j] < 0)
    if degrees[i] != degrees[j]:
        return bool(degrees[i] > degrees[j])
    k = targets.shape[1] - 1
    while k > 0 and targets[i, k] == targets[j, k]:
        k -= 1
    return bool(targets[i, k] < targets[j, k])


@lean_kernel
def arrange(sources: Any, targets: Any, seeds: int, order: Any, degrees: Any) -> int:
    """Sort the rows in `order`, after the seeds: those with a source, then the others, each largest first.

    Returns where the others begin. This is Shell's sort, and `degrees` is scratch.
    """
    reducers = 0
    for row in range(seeds, len(order)):
        degrees[row] = _degree(targets, row)
        reducers += sources[row] >= 0
    gap = len(order) - seeds
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(seeds + gap, len(order)):
            row, place = order[end], end
            while place - gap >= seeds and _comes_before(sources, targets, degrees, row, order[place - gap]):
                order[place] = order[place - gap]
                place -= gap
            order[place] = row
    return seeds + reducers


@lean_kernel
def mark_undivided(monomials: Any, leads: Any, marks: Any) -> None:
    for row in range(len(monomials)):
        marks[row] = True
        for lead in range(len(leads)):
            marks[row] = marks[row] and not _divides(leads, lead, monomials, row)
