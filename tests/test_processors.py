"""The engine's tests again, under other kernels of BLAS and other orders of summation.

`make test` repeats one telling test, and `make processors`, which sets SWEEP, repeats them all.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import threadpoolctl
from summation import ORDERS
from support import ROOT

# The instructions that each of OpenBLAS's kernels needs, by NumPy's names.
NEEDS = {
    "Prescott": "SSE3",
    "Nehalem": "SSE42",
    "Sandybridge": "AVX",
    "Haswell": "AVX2",
    "SkylakeX": "AVX512_SKX",
    "ARMV8": "ASIMD",
    "NeoverseN1": "ASIMDDP",
}
REPORTED_AS = {"Prescott": "Katmai"}  # where older kernels share its code
ARCHITECTURE = "import numpy, threadpoolctl as t; print(t.threadpool_info()[0]['architecture'])"
QUICK = "tests/engine/test_constants.py::test_a_constant_is_aliased[60000-3.3-plain]"
SWEEP = bool(os.environ.get("SWEEP"))
TESTS = ["tests/engine", "tests/reference/test_nist.py"] if SWEEP else [QUICK]


def kernels():
    if not any(found["internal_api"] == "openblas" for found in threadpoolctl.threadpool_info()):
        return []
    features = np._core._multiarray_umath.__cpu_features__
    return [kernel for kernel, needed in NEEDS.items() if features.get(needed)]


def python(*arguments, **environment):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_tests(*options, **environment):
    python("-m", "pytest", "--quiet", "-p", "no:cacheprovider", *options, *TESTS, **environment)


@pytest.mark.parametrize("order", ORDERS if SWEEP else ["avx512"])
def test_the_engine_holds_in_each_order_of_summation(order):
    run_tests("-p", "summation", f"--summation={order}")


@pytest.mark.parametrize("kernel", kernels())
def test_the_engine_holds_under_each_kernel(kernel):
    found = python("-c", ARCHITECTURE, OPENBLAS_CORETYPE=kernel).strip().lower()
    assert found in (kernel.lower(), REPORTED_AS.get(kernel, kernel).lower())
    run_tests(OPENBLAS_CORETYPE=kernel)
