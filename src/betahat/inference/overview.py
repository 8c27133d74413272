"""The findings of many models, short enough to read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from betahat.language import Message, msg, msg_n
from betahat.problems import Finding

_MOST_SPELT_OUT = 4  # different wordings of one kind of finding


def gathered(
    findings: Mapping[str, Sequence[Finding]], subject: Literal["model", "group"]
) -> list[Finding]:
    """Merge the findings: identical ones appear once, and one example stands for a common kind."""
    kinds: dict[tuple[str, str], dict[str, tuple[Finding, list[str]]]] = {}
    for name, own in findings.items():
        for finding in own:
            alike = kinds.setdefault((finding.code, finding.severity), {})
            alike.setdefault(finding.message, (finding, []))[1].append(name)
    return [
        finding
        for alike in kinds.values()
        for finding in _of_one_kind(list(alike.values()), len(findings), subject)
    ]


def _of_one_kind(
    alike: list[tuple[Finding, list[str]]], total: int, subject: str
) -> Iterator[Finding]:
    spelt_out = alike if len(alike) <= _MOST_SPELT_OUT else alike[:1]
    others = list(dict.fromkeys(name for _, names in alike[len(spelt_out) :] for name in names))
    for finding, names in spelt_out:
        before = [] if len(names) == total else [_naming(names, subject)]
        after = [msg("The like holds for {names}.", names=others)] if others else []
        yield replace(finding, sentences=(*before, *finding.sentences, *after))


def _naming(names: list[str], subject: str) -> Message:
    if subject == "model":
        return msg_n("Model {names}:", "Models {names}:", len(names), names=names)
    return msg_n("Group {names}:", "Groups {names}:", len(names), names=names)
