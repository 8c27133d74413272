"""The charts of /RESIDUALS, /SCATTERPLOT and /PARTIALPLOT."""

from collections.abc import Iterator

import numpy as np

from betahat.diagnostics.plot_data import guides
from betahat.diagnostics.plot_data.case_plots import (
    RequestedPlots,
    measure,
    probabilities,
    variable,
)
from betahat.diagnostics.plot_data.coordinates import PlottedQuantity
from betahat.diagnostics.plot_data.scatter import Scatter, scatter_at
from betahat.document.figures import Bars, Figure, Layer, Line, Panel, Points
from betahat.document.plots import clouds, relations
from betahat.document.spss.cases import measure_name
from betahat.language import Text, msg
from betahat.spss.regression.equations import RegressionEquation

_STANDARDISED = ("ZRESID", "SRESID", "SDRESID", "ZPRED")


def charts(equation: RegressionEquation) -> Iterator[Figure]:
    request, chosen = equation.request, _coordinates(equation)
    scatter = scatter_at(equation.fitted(equation.models[-1]), chosen)
    for keywords, draw in ((request.histograms, _histogram), (request.normal_plots, _normal)):
        for keyword in keywords:
            if len(scatter.distribution(measure(keyword))[0]):
                yield draw(scatter, keyword)
    for x, y in chosen.clouds:
        names = {"x": _name(equation, x), "y": _name(equation, y)}
        panel = Panel(names["x"], names["y"], clouds.cloud(scatter, x, y))
        yield Figure("scatterplot", msg("Scatterplot"), msg("{y} against {x}.", **names), [panel])
    if partial := relations.partial(scatter):
        yield partial


def _coordinates(equation: RegressionEquation) -> RequestedPlots:
    request, data, model = equation.request, equation.data, equation.models[-1]

    def key(axis: str) -> PlottedQuantity:
        return measure(axis[1:]) if axis.startswith("*") else variable(data[axis].name)

    pairs = [(key(x), key(y)) for y, x in request.scatterplots]
    names = {str(name) for pair in pairs for kind, name in pair if kind == "variable"}
    added = data.listed(request.partial_plots) if request.partial_plots else []
    return RequestedPlots(
        model.fit,
        None,
        pairs,
        list(map(measure, dict.fromkeys([*request.histograms, *request.normal_plots]))),
        [j for j, name in enumerate(model.names, not request.origin) if name in added],
        {name: data.numbers(name, codes=request.include) for name in names},
    )


def _name(equation: RegressionEquation, key: PlottedQuantity) -> Text:
    kind, name = key[0], str(key[1])
    if kind == "measure":
        return measure_name(name, equation.models[-1].fit)
    return equation.data[name].label or name


def _histogram(scatter: Scatter, keyword: str) -> Figure:
    name = measure_name(keyword, scatter.coordinates.fit)
    bars = guides.histogram(scatter, measure(keyword))
    curve = [Line(*guides.bell(*bars))] if keyword in _STANDARDISED else []
    description = msg("How often each {measure} occurs.", measure=name)
    panel = Panel(name, msg("Frequency"), [Bars(*bars), *curve])
    return Figure("histogram", msg("Histogram"), description, [panel])


def _normal(scatter: Scatter, keyword: str) -> Figure:
    name, ends = measure_name(keyword, scatter.coordinates.fit), np.array([0.0, 1.0])
    layers: list[Layer] = [
        Line(ends, ends, series=None),
        Points(*probabilities(*scatter.distribution(measure(keyword)))),
    ]
    return Figure(
        "normal",
        msg("Normal P-P Plot of {measure}", measure=name),
        msg("Normal values follow the diagonal."),
        [Panel(msg("Observed Cum Prob"), msg("Expected Cum Prob"), layers)],
    )
