"""A model during a search, and what adding or dropping each term would make of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.arrays import Floats, Ints, Mask
from betahat.inference.selection.scope import ReducedData, Scope, Size, Subset
from betahat.lazy import cached_property

_TRUSTED = 1e-7  # an error this small can only choose between moves that are as good as tied


@dataclass(frozen=True, eq=False)
class RefittedModel:
    """A search model that is solved afresh at each step, for perfect or nearly singular fits."""

    scope: Scope
    members: Subset

    @property
    def size(self) -> Size:
        return self.scope.size(self.members)

    def after(self, terms: Sequence[int]) -> tuple[Floats, Ints]:
        """Return the residual norm and rank if each of these terms alone entered or left."""
        sizes = [self.moved(term).size for term in terms]
        return np.array([s.residual for s in sizes]), np.array([s.rank for s in sizes], np.intp)

    def moved(self, term: int) -> "RefittedModel":
        return RefittedModel(self.scope, self.members ^ {term})


@dataclass(frozen=True, eq=False)
class UpdatedModel:
    """A search model kept by orthogonal updates, so that a step costs p² and not p³."""

    sketch: ReducedData
    members: Subset
    live: Mask  # the members' columns that are not aliased
    # For a live column, the vector in the model that is orthogonal to all the other live ones.
    # For any other column, and last for the response, what the model leaves of it.
    vectors: Floats

    @staticmethod
    def of(sketch: ReducedData, members: Subset) -> "UpdatedModel":
        nothing = np.zeros(len(sketch.owners) + 1, bool)
        empty = UpdatedModel(sketch, frozenset(), nothing, np.vstack([sketch.x.T, sketch.y]))
        return empty._with(members)

    @property
    def size(self) -> Size:
        rank = int(self.live.sum()) + self.sketch.intercept
        return Size(float(np.linalg.norm(self.vectors[-1])) * self.sketch.unit, rank)

    def after(self, terms: Sequence[int]) -> tuple[Floats, Ints]:
        sketch, residual = self.sketch, self.vectors[-1]
        first = np.searchsorted(sketch.owners, terms)
        leaving = np.array([term in self.members for term in terms], bool)
        single = np.searchsorted(sketch.owners, terms, "right") == first + 1
        # Dropping a column loses nothing if an aliased one can stand in for it.
        single &= ~leaving | (not self._idle.any())

        vectors = self.vectors[first]
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        counts = np.where(leaving, -1 * self.live[first], lengths > sketch.dependent)
        along = np.where(leaving, vectors @ sketch.y, vectors @ residual)
        along /= np.where(counts == 0, np.inf, lengths)
        squares = residual @ residual - counts * along**2
        # Where most of the residual goes, the subtraction loses digits.
        for at in np.flatnonzero(~single | (squares < 1e-3 * (residual @ residual))).tolist():
            directions = self._directions(terms[at])
            if leaving[at]:
                changed = residual + (directions @ sketch.y) @ directions
            else:
                changed = residual - (directions @ residual) @ directions
            squares[at], counts[at] = changed @ changed, len(directions) * (1 - 2 * leaving[at])
        return np.sqrt(squares) * sketch.unit, counts + self.size.rank

    def moved(self, term: int) -> "UpdatedModel":
        sketch = self.sketch
        if term not in self.members:
            return self._with(frozenset({term}))
        if self._idle.any():
            return UpdatedModel.of(sketch, self.members - {term})
        lost, leaving = self._directions(term), np.append(sketch.owners == term, False)
        live = self.live & ~leaving
        returned = np.vstack([sketch.x.T @ lost.T, lost @ sketch.y])
        vectors = np.where(live[:, None], -self.vectors @ lost.T, returned).dot(lost)
        vectors += self.vectors
        vectors[leaving] = returned[leaving] @ lost
        return UpdatedModel(sketch, self.members - {term}, live, vectors)

    @cached_property
    def _idle(self) -> Mask:
        return np.isin(self.sketch.owners, list(self.members)) & ~self.live[:-1]

    def _directions(self, term: int) -> Floats:
        """Return orthonormal rows that span what the model would gain or lose with the term."""
        sketch, own = self.sketch, self.sketch.owners == term
        if term not in self.members:
            _, strengths, axes = np.linalg.svd(self.vectors[:-1][own], full_matrices=False)
            return np.asarray(axes[strengths > sketch.dependent])
        lost = np.linalg.qr(self.vectors[:-1][own & self.live[:-1]].T)[0].T
        axes, strengths, _ = np.linalg.svd(lost @ sketch.x[:, self._idle & ~own])
        return np.asarray(axes[:, (strengths > sketch.dependent).sum() :].T @ lost)

    def _with(self, terms: Subset) -> "UpdatedModel":
        sketch, live, vectors = self.sketch, self.live.copy(), self.vectors.copy()
        for column in np.flatnonzero(np.isin(sketch.owners, list(terms))):
            left = vectors[column].copy()
            if np.linalg.norm(left) > sketch.dependent:
                dual = left / (left @ left)
                along = np.where(live, vectors @ sketch.x[:, column], vectors @ left)
                vectors -= np.outer(along, dual)
                vectors[column], live[column] = dual, True
        return UpdatedModel(sketch, self.members | terms, live, vectors)


SearchModel = RefittedModel | UpdatedModel


def position(scope: Scope, members: Subset) -> SearchModel:
    if scope.sketch.error < _TRUSTED:
        return UpdatedModel.of(scope.sketch, members)
    return RefittedModel(scope, members)
