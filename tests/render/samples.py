"""Documents with the content of real reports, and one made of awkward names."""

import numpy as np

from betahat.document import blocks as b
from betahat.document import figures as f
from betahat.document import maths as m
from betahat.language import Number, Voice, msg
from betahat.problems import Remedy, note, warning

AWKWARD = [
    "R&D 50% a_b",
    "<script>alert(1)</script>",
    "=1+1",
    "a|b $x$ \\end{document}",
    "`c` *d* [e](f) #1 ~^",
    "col·lecció å ñ € β² ≤",
    "体重 вес 🙂",
]
UNPRINTABLE = "red\x1b[31m\x00\u202e\nnext"


def paragraph(text, minor=False):
    return b.Paragraph([text], minor)


def coefficients(names=("(Intercept)", "life", "ses")):
    figures = [
        (28.22981234567891, 2.174222, 12.983867, 2.4e-15, 23.824, 32.635, None, None),
        (0.10326, 0.032499, 3.177, 0.003, 0.0374, 0.1691, 0.428, 1.0154),
        (-0.097476, 0.029085, -3.351, 0.00186, -0.1564, -0.0385, -0.451, 1.0154),
    ]
    rows = [
        [name, *(v and Number(v, "p" if at == 3 else "") for at, v in enumerate(figures[i % 3]))]
        for i, name in enumerate(names)
    ]
    header = ["Term", "Estimate", "Std. error", "t", "p", "Low", "High", "Beta", "VIF"]
    spans = [b.Span("", 5), b.Span("95% interval", 2), b.Span("", 2)]
    return b.Grid("Coefficients", header, rows, spans, notes=["Intervals use t on 37 df."])


def wide_table():
    header = ["Model", None, "B", "Std. Error", "Beta", "t", "Sig.", "Lower Bound", "Upper Bound"]
    header += ["Zero-order", "Partial", "Part", "Tolerance", "VIF"]
    spans = [("", 2), ("Unstandardized Coefficients", 2), ("Standardized Coefficients", 1)]
    spans += [("", 2), ("95.0% Confidence Interval for B", 2), ("Correlations", 3)]
    spans += [("Collinearity Statistics", 2)]
    stubs = [("1", "(Constant)"), (None, "Life events"), ("2", "(Constant)")]
    stubs += [(None, "Socioeconomic status of the household")]
    rows = [
        [*stub, *(Number((i + 1) * 0.137 * (j - 2.5), ".3f") for j in range(12))]
        for i, stub in enumerate(stubs)
    ]
    rows[1][6] = b.Marked(Number(0.003, ".3f"), "b")
    notes = [b.Marked("Dependent Variable: impair", "a"), b.Marked("Two-sided.", "b")]
    caption = b.Marked("All coefficients", "a")
    return b.Grid(caption, header, rows, [b.Span(*s) for s in spans], 2, [2], notes)


def matrix(rows):
    return m.Matrix([[Number(value, "6g") for value in row] for row in rows])


def fitted_equation(names=("life", "ses")):
    items = [m.Accent(m.Name("impair")), "=", m.Under(Number(28.23), m.Fenced(Number(2.174)))]
    for at, name in enumerate(names):
        items += ["+−"[at % 2], m.Under(Number(0.103 + at), m.Fenced(Number(0.032))), m.Name(name)]
    return b.Equation(m.row(*items))


def equations():
    x, y, beta = (m.Symbol(letter, bold=True) for letter in "Xyβ")
    inverse = m.Script(m.Fenced(m.row(x, "′", x)), sup=Number(-1))
    xtx = matrix([[1.2345, -0.0123, 0.5], [-0.0123, 0.00041, 1.2e-7], [0.5, 1.2e-7, 12.5]])
    solve = [m.Accent(beta), "=", inverse, x, "′", y, "=", xtx, matrix([[1092], [50001], [59.5]])]
    y_i = m.Script(m.Symbol("y"), m.Symbol("i"))
    square = m.Script(m.Fenced(m.row(y_i, "−", m.Accent(m.Symbol("y"), "bar"))), sup=Number(2))
    freedom = m.row(m.Symbol("n"), "−", m.Symbol("k"), "−", Number(1))
    spread = [m.Symbol("s"), "=", m.Root(m.Ratio(m.row("∑", square), freedom)), "="]
    spread += [m.Root(m.Ratio(Number(768.162), Number(37))), "≈", Number(4.556)]
    null = [m.Script(m.Symbol("H"), Number(0)), ":", m.Script(m.Symbol("β"), m.Name("life"))]
    null += ["=", Number(0), ",", m.Symbol("t"), "=", "−", Number(3.35)]
    return [
        b.Equation(m.row(*solve, "=", matrix([[28.2298], [0.10326], [-0.0974755]]))),
        b.Equation(m.row(*spread)),
        b.Equation(m.row(*null)),
        fitted_equation([f"predictor_{at}" for at in range(9)]),
    ]


def verdict(name="life"):
    curve = warning(
        "nonlinearity",
        msg("The residuals curve against {name} (p = 0.002).", name=name),
        msg("A straight line misstates its effect at both ends of the range."),
        remedies=[Remedy(f"impair ~ {name} + {name}^2"), Remedy(options=(("se", "hc3"),))],
    )
    dropped = note("rows_dropped", msg("2 rows were left out because a value was missing."))
    return b.Verdict(
        paragraph("One thing needs attention before you rely on it."), [curve, dropped]
    )


def scatter(n=40, x_label="Fitted value", seed=1, scale=1.0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(27, 3, n) * scale, rng.normal(0, 4, n) * scale
    rows = range(1, n + 1)
    notable = np.argsort(-abs(y))[:3].tolist()
    points = f.Points(x, y, [msg("Row {row}", row=row) for row in rows], notable, rows)
    grid = np.linspace(x.min(), x.max(), 30)
    smooth = f.Line(grid, np.sin(grid / scale) * scale)
    return f.Panel(x_label, "Residual", [f.ReferenceLine(y=0), points, smooth])


def crowded(seed=1):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 200_000))
    counts, x_edges, y_edges = np.histogram2d(x, y + x / 2, (60, 40))
    points = scatter(300, seed=seed).layers[1]
    extremes = f.Points(x[:300] * 1.4, y[:300] * 1.4, points.names, [0], points.rows)
    return f.Panel("Fitted value", "Residual", [f.Density(x_edges, y_edges, counts), extremes])


def figure(name, *panels, **options):
    caption = name.replace("-", " ").capitalize()
    return f.Figure(name, caption, f"What the {caption.lower()} look like.", panels, **options)


def figures():
    rng = np.random.default_rng(2)
    x = np.linspace(0, 1, 25)
    heights, edges = np.histogram(rng.normal(size=200), 12)
    bands = [
        f.Band(x, x - 0.5, x + 0.5, "95% prediction interval"),
        f.Band(x, x - 0.1, x + 0.1, "95% confidence interval", 1),
        f.Points(x, x + rng.normal(0, 0.2, 25), label="Urban"),
        f.Points(x, x + rng.normal(0, 0.2, 25), label="Rural", series=2),
        f.Line(x, x, "Overall", None, dashed=True),
        f.ReferenceLine(x=0.8, label="Critical value"),
    ]
    estimates = np.array([0.43, -0.45, 0.1])
    terms = ["life", "Socioeconomic status of the household", "type[prof]"]
    intervals = f.Intervals(terms, estimates, estimates - 0.27, estimates + 0.27)
    levels = f.Points(np.arange(25.0) % 3, rng.normal(size=25))
    x1, x2 = rng.uniform(0, 100, (2, 30))
    fitted = 28 + 0.1 * x1 - 0.1 * x2
    g1, g2 = np.meshgrid(np.linspace(0, 100, 8), np.linspace(0, 100, 8))
    cloud = np.column_stack([x1, x2, fitted + rng.normal(0, 3, 30), fitted])
    plane = f.Plane(("life", "ses", "impair"), cloud, (g1, g2, 28 + 0.1 * g1 - 0.1 * g2))
    columns = {"impair": fitted, "life": x1, "ses": x2 * 1000}
    pairs = [
        f.Panel(a, c, [f.Bars(*np.histogram(u, 8)[::-1]) if a == c else f.Points(u, v)])
        for c, v in columns.items()
        for a, u in columns.items()
    ]
    return [
        figure(
            "residuals",
            scatter(),
            f.Panel("Residual", "Rows", [f.Bars(edges, heights)], "Histogram"),
            f.Panel("type", "Residual", [levels], x_levels=["blue collar", "prof", "white collar"]),
            f.Panel("day", "Residual", [f.Line(19000 + 900 * x, np.sin(9 * x))], x_dates=True),
            crowded(),
            scatter(scale=1e-150),
            columns=2,
        ),
        figure("bands", f.Panel("life", "impair", bands)),
        figure("intervals", f.Panel("Beta", "", [f.ReferenceLine(x=0), intervals])),
        figure("plane", plane),
        figure("pairs", *pairs, columns=3, matrix=True),
    ]


def report(style="modern", drawn=True):
    summary = [[Number(0.582), Number(0.339), Number(0.303), Number(4.556)]]
    blocks = [
        paragraph("40 rows from mental.csv, fitted by least squares."),
        verdict(),
        b.Heading("The model"),
        fitted_equation(),
        coefficients(),
        b.Grid("Fit", ["R", "R²", "Adjusted R²", "s"], summary, stub=0),
        b.Heading("What it means", 2),
        b.Bullets(
            [
                paragraph(
                    "With ses held fixed, one more unit of life goes with 0.103 more impair on "
                    "average (95% interval 0.037 to 0.169)."
                ),
                paragraph("The model explains 33.9% of the variation in impair."),
            ]
        ),
        b.Heading("Blocks"),
        wide_table(),
        b.Heading("The working"),
        *equations(),
        b.Heading("Plots"),
        *(figures() if drawn else []),
        b.Heading("How this was made"),
        b.Code('betahat fit mental.csv "impair ~ life + ses"'),
        paragraph("betahat 1.0. Rows missing a value are dropped.", minor=True),
    ]
    return b.Document("Regression of impair on life and ses", blocks, style)


def awkward(drawn=True):
    names = [*AWKWARD, UNPRINTABLE]
    blocks = [coefficients(names), fitted_equation(names)]
    for name in names:
        blocks += [b.Heading(name), paragraph(name), b.Bullets([paragraph(name)]), b.Code(name)]
        blocks += [verdict(name), b.Grid(name, [name], [[name]], [b.Span(name, 1)], notes=[name])]
    if drawn:
        points = f.Points(np.arange(8.0), np.arange(8.0), names, range(8), label=names[3])
        panel = f.Panel(names[3], names[7], [points], names[1], names)
        blocks.append(f.Figure("names", names[1], names[0] + '"', [panel]))
    return b.Document(" ".join(names[:2]), blocks)


def only(*blocks, style="modern"):
    return b.Document("T", blocks, style)


class CommaVoice(Voice):
    """English words with a decimal comma, whatever the catalogues hold."""

    decimal_mark = ","


def heavy(panel):
    """Thirty panels and a matrix of six variables."""
    pairs = figure("pairs", *[panel] * 36, columns=6, matrix=True)
    plots = [figure(f"plots-{at}", *[panel] * 3, columns=2) for at in range(10)]
    return only(*report(drawn=False).blocks, *plots, pairs)
