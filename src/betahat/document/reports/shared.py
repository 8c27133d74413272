"""What the reports of several models share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from betahat.analysis import Analysis
from betahat.document.blocks import Block, Heading, Paragraph, Verdict
from betahat.document.layout import Layout
from betahat.language import Text, msg, msg_n
from betahat.problems import Finding, warnings_first


def in_style(analyses: Sequence[Analysis], layout: Layout) -> list[Block]:
    """The models as the blocks of one hierarchical regression, as SPSS or APA sets them."""
    if layout.style == "spss":
        from betahat.document.spss.tables import spss_tables

        return spss_tables(analyses, layout)
    from betahat.document.apa.table import apa_sections

    return apa_sections(analyses, layout)


def judged(findings: Sequence[Finding], *, brief: bool) -> list[Block]:
    count = sum(finding.severity == "warning" for finding in findings)
    sentences: list[Text] = [
        msg_n("There is {count} warning.", "There are {count} warnings.", count)
        if count
        else msg("There are no warnings.")
    ]
    if brief:
        sentences.append(msg("The residuals were not checked."))
    verdict = Verdict(Paragraph(sentences), warnings_first(findings))
    return [Heading(msg("Can it be trusted?")), verdict]


def under(heading: Text, blocks: Iterable[Block]) -> list[Block]:
    """Put blocks under a heading, with their own headings one level down."""
    lowered = [replace(b, level=2) if isinstance(b, Heading) else b for b in blocks]
    return [Heading(heading), *lowered] if lowered else []
