"""A student's calculator: it redoes each equation of a document from the digits that are shown."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
from scipy import stats

from betahat.document import maths as m
from betahat.document.blocks import Equation
from betahat.language import ENGLISH, Number
from betahat.render.equations import flat, operator
from betahat.render.text.maths import Typewriter


class Symbolic(Exception):
    pass


def split(items, signs):
    groups = [("", [])]
    for item in items:
        if operator(item) and operator(item) in signs:
            groups.append((operator(item), []))
        else:
            groups[-1][1].append(item)
    return groups


def value(maths):
    match maths:
        case Number():
            try:
                return Fraction(ENGLISH.say(maths))
            except ValueError:
                raise Symbolic from None
        case m.Row():
            terms = split(flat(maths), "+−")
            return sum((-1 if sign == "−" else 1) * product(own) for sign, own in terms if own)
        case m.Ratio(above, below):
            return value(above) / value(below)
        case m.Root(inner):
            (square,) = np.ravel(value(inner))
            root = math.isqrt(square.numerator * square.denominator * 10**80)
            return Fraction(root, square.denominator * 10**40)
        case m.Fenced(inner, "()"):
            return value(inner)
        case m.Script(base, None, Number(2)):
            return value(base) ** 2
        case m.Matrix(rows):
            return np.array([[value(entry) for entry in row] for row in rows], object)
    raise Symbolic


def product(items):
    result = Fraction(1)
    for _, factors in split(items, "×"):
        if factors[0] == m.Symbol("P"):
            result = result * tail(*flat(factors[1].inner))
            continue
        for factor in map(value, factors):
            result = result @ factor if np.ndim(result) and np.ndim(factor) else result * factor
    return result


def tail(variable, _, statistic):
    df = [float(value(item)) for item in flat(variable.sub) if not operator(item)]
    family = stats.t if variable.base == m.Symbol("t") else stats.f
    return Fraction(family.sf(float(value(statistic)), *df))


def agrees(redone, shown):
    """Whether `redone` rounds to the figure or matrix that is shown."""
    entries = [e for row in shown.rows for e in row] if isinstance(shown, m.Matrix) else [shown]
    for own, entry in zip(np.ravel(redone), entries, strict=True):
        wanted = value(entry)
        if not (isinstance(entry, Number) and entry.style):
            allowed = 0  # a fraction
        elif not wanted:
            allowed = 5e-7
        else:
            digits = int(entry.style.removesuffix("g"))
            assert digits >= 3
            allowed = Fraction(10) ** (math.floor(math.log10(abs(wanted))) + 1 - digits) / 2
            if abs(wanted) < 10 ** (digits + 3):
                allowed = min(allowed, Fraction(1, 2))
        if abs(own - wanted) > allowed:
            return False
    return True


def sides(equation):
    """Each numeric side of an equation that is one chain of "=", with its value."""
    items = flat(equation.maths)
    if any(operator(item) in (";", "⇒") for item in items):
        return
    for _, side in split(items, "="):
        maths = side[0] if len(side) == 1 else m.Row(side)
        try:
            yield maths, value(maths)
        except Symbolic:
            continue


def spelt(equation):
    return Typewriter(ENGLISH).inline(equation.maths)


def redo(blocks):
    """The number of lines redone. Fails on the first that does not give its result."""
    count, matrices = 0, {}
    for equation in (block for block in blocks if isinstance(block, Equation)):
        numeric = list(sides(equation))
        for (_, redone), (shown, _) in pairwise(numeric):
            assert agrees(redone, shown), spelt(equation)
            count += 1
        if numeric and isinstance(numeric[0][0], m.Matrix):
            name = m.Row(split(flat(equation.maths), "=")[0][1])
            matrices[Typewriter(ENGLISH).inline(name)] = numeric[0]
    for name, (_, matrix) in matrices.items():
        if f"({name})⁻¹" in matrices:
            assert agrees(inverse(matrix), matrices[f"({name})⁻¹"][0]), name
            count += 1
    return count


def inverse(matrix):
    """By the Faddeev-LeVerrier recurrence, in fractions."""
    unit = np.eye(len(matrix), dtype=int).astype(object)
    adjugate, coefficient = 0 * unit, Fraction(1)
    for k in range(1, len(matrix) + 1):
        adjugate = matrix @ adjugate + coefficient * unit
        coefficient = -np.trace(matrix @ adjugate) / k
    return -adjugate / coefficient
