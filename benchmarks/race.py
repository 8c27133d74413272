"""Timing contenders in turns, after checking that they agree."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

US, BARE, READING = "betahat", "bare X'X", "polars reading"
FASTEST = "fastest peer"
_NOT_PEERS = (US, BARE, READING, "--brief")


@dataclass(frozen=True)
class Answer:
    """What a contender found. Lists are compared sorted, as term order differs between them."""

    estimates: object
    std_errors: object = None
    seconds: float | None = None  # where it times itself, as R does


@dataclass(frozen=True)
class Race:
    work: str
    contenders: dict[str, Callable[[], Answer | None]]
    # The least speed-up over each; 1/2 means "within 2 times".
    targets: dict[str, float] = field(default_factory=dict)
    agreement: float = 1e-7
    digits: float | None = None  # ours, against exact arithmetic


def run(race: Race, budget: float = 4.0, most_rounds: int = 15) -> dict:
    """Each contender's best time. All take turns; one that has used its budget sits out."""
    times = {name: [] for name in race.contenders}
    ours = race.contenders[US]()
    for round_number in range(most_rounds):
        for name, contender in race.contenders.items():
            if sum(times[name]) > budget and round_number > (times[name][0] < 3 * budget):
                continue
            gc.collect()
            time.sleep(0.15)  # BLAS threads spin for a while after their last job
            start = time.perf_counter()
            answer = contender()
            elapsed = time.perf_counter() - start
            times[name].append(answer.seconds if answer and answer.seconds else elapsed)
            if answer is not None and not round_number:
                _check(race, name, answer, ours)
    best = {name: min(each) for name, each in times.items()}
    peers = [seconds for name, seconds in best.items() if name not in _NOT_PEERS]
    against = best | {FASTEST: min(peers, default=None)}
    ratios = {name: (against[name] / best[US], least) for name, least in race.targets.items()}
    return {"work": race.work, "seconds": best, "ratios": ratios, "digits": race.digits}


def _check(race: Race, name: str, theirs: Answer, ours: Answer) -> None:
    for got, right in ((theirs.estimates, ours.estimates), (theirs.std_errors, ours.std_errors)):
        if got is not None:
            got, right = (np.sort(np.asarray(v, float).ravel()) for v in (got, right))
            close = race.agreement * np.abs(right).max()
            np.testing.assert_allclose(got, right, 0, close, err_msg=f"{race.work}: {name}")
