"""Matrix products that round as other processors' do, for the kernels that this one cannot run.

`pytest -p summation --summation NAME` compiles betahat with every `@` and `np.dot` summed in the
named order. Each is an order that a real BLAS may use, so the product must be right under all.
"""

import ast
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from typing import NamedTuple

import numpy as np

_CELLS = 1 << 21  # of the terms that are in memory at once


class Order(NamedTuple):
    lanes: int  # running sums that take the terms in turn, and are added pairwise at the end
    run: int = sys.maxsize  # terms that are summed before their total joins the result
    fused: bool = False  # a term is not rounded before it is added
    backwards: bool = False

    def matmul(self, a, b):
        if not all(isinstance(v, np.ndarray) and v.dtype == np.float64 and v.size for v in (a, b)):
            return a @ b
        if b.ndim == 1:
            return self.matmul(a, b[:, None])[..., 0][()]
        if a.ndim == 1:
            return self.matmul(a[None], b)[..., 0, :]
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = (np.broadcast_to(v, (*stack, *v.shape[-2:])) for v in (a, b))
        # The terms of each sum lie along the first axis.
        left, right = np.moveaxis(a, -1, 0)[..., None], np.moveaxis(b, -2, 0)[..., None, :]
        if self.backwards:
            left, right = left[::-1], right[::-1]
        with np.errstate(all="ignore"):
            return sum(
                self._sum(left[start:][: self.run], right[start:][: self.run])
                for start in range(0, len(left), self.run)
            )

    def cross(self, a, b):
        return self.matmul(a, b.T)

    def _sum(self, left, right):
        lanes = min(self.lanes, 1 << (len(left) - 1).bit_length())
        left, right = (_dealt(v, lanes) for v in (left, right))
        sums = np.zeros(np.broadcast_shapes(left.shape[1:], right.shape[1:]))
        if self.fused and not (_is_short(left) and _is_short(right)):
            # Where long double is float64, this is merely one more unfused order.
            for a, b in zip(left.astype(np.longdouble), right, strict=True):
                sums = (a * b + sums).astype(np.float64)
        elif sums.size > 500:
            for a, b in zip(left, right, strict=True):
                sums += a * b
        else:
            step = _CELLS // sums.size
            for start in range(0, len(left), step):
                terms = left[start : start + step] * right[start : start + step]
                terms[0] += sums
                sums = np.cumsum(terms, axis=0)[-1]
        while len(sums) > 1:
            sums = sums[: len(sums) // 2] + sums[len(sums) // 2 :]
        return sums[0]


def _is_short(values):
    """Whether the values have at most 26 bits, so that their products need no fusing."""
    return not (values.view(np.uint64) & np.uint64(2**27 - 1)).any()


def _dealt(terms, lanes):
    padding = np.zeros((-len(terms) % lanes, *terms.shape[1:]))
    return np.concatenate([terms, padding]).reshape(-1, lanes, *terms.shape[1:])


ORDERS = {
    "avx512": Order(8, fused=True),  # as OpenBLAS's kernel for small matrices, which has no runs
    "sequential": Order(1),  # as the reference BLAS
    "runs": Order(2, run=384, backwards=True),
    "wide": Order(64),
}


class _Products(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(ast.Name("_matmul", ast.Load()), [node.left, node.right], [])


class _Loader(SourceFileLoader):
    order = None

    def get_code(self, fullname):
        tree = _Products().visit(ast.parse(self.get_data(self.path)))
        return compile(ast.fix_missing_locations(tree), self.path, "exec")

    def exec_module(self, module):
        module._matmul = self.order.matmul
        super().exec_module(module)
        if self.name == "betahat.arrays":
            module.cross = self.order.cross
        elif self.name == "betahat.engine.fast":
            module.is_openblas = lambda: False


class _Finder(PathFinder):
    @classmethod
    def find_spec(cls, fullname, path=None, target=None):
        spec = super().find_spec(fullname, path) if fullname.startswith("betahat.") else None
        if spec is not None and spec.origin is not None:
            spec.loader = _Loader(fullname, spec.origin)
        return spec


def pytest_addoption(parser):
    parser.addoption("--summation", choices=list(ORDERS), required=True)


def pytest_configure(config):
    assert "betahat.arrays" not in sys.modules, "betahat was imported before it could be changed"
    _Loader.order = ORDERS[config.getoption("summation")]
    sys.meta_path.insert(0, _Finder)
