"""From a formula's text to its syntax tree."""

from collections.abc import Callable
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from betahat.formula.nodes import BARE_NAME, Node, NodeKind
from betahat.language import Message, msg
from betahat.problems import FormulaError

MOST_CHARACTERS = 500_000
MOST_NESTING = 100

_GRAMMAR = rf"""
formula: sum "~" sum
expression: sum
?sum: product (ADD product)*
?product: interaction (MULTIPLY interaction)*
?interaction: signed (":" signed)*
?signed: power | ADD power
?power: atom (_POWER exponent)?
?exponent: atom | ADD atom -> signed
?atom: NAME -> name
     | QUOTED -> quoted
     | NUMBER -> number
     | DOT -> dot
     | "(" sum ")"
     | NAME "(" argument ("," argument)* ")" -> call
?argument: sum | STRING -> string | NAME "=" argument -> keyword

NAME: /{BARE_NAME}/
QUOTED: /`(?:[^`]|``)+`/
STRING: /"(?:[^"]|"")*"|'(?:[^']|'')*'/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/
DOT: "."
ADD: /[-+−]/
MULTIPLY: /\*(?!\*)|\//
_POWER: "^" | "**"
%ignore /\s+/
"""


class _TooDeepError(Exception):
    pass


def _node(kind: NodeKind, value: str, parts: list[Node], position: int | None) -> Node:
    node = Node(kind, value, tuple(parts), position or 0)
    if node.depth > MOST_NESTING + 1:
        raise _TooDeepError
    return node


def _leaf(kind: NodeKind, *, quoted: bool = False) -> Callable[[object, list[Token]], Node]:
    def build(_: object, items: list[Token]) -> Node:
        text = str(items[0])
        value = text[1:-1].replace(text[0] * 2, text[0]) if quoted else text
        return _node(kind, value, [], items[0].start_pos)

    return build


def _chain(kind: NodeKind) -> Callable[[object, list[Any]], Node]:
    def build(_: object, items: list[Any]) -> Node:
        signs = "".join(item for item in items if isinstance(item, Token)).replace("−", "-")
        parts = [item for item in items if isinstance(item, Node)]
        return _node(kind, signs, parts, parts[0].position)

    return build


class _Builder(Transformer[Token, list[Node]]):
    """Builds the tree inside the parser's own loop, so that no formula can exhaust the stack."""

    name, number, dot = _leaf("name"), _leaf("number"), _leaf("dot")
    quoted, string = _leaf("name", quoted=True), _leaf("string", quoted=True)
    sum, product = _chain("sum"), _chain("product")
    interaction, power = _chain("interaction"), _chain("power")
    formula = expression = list

    def signed(self, items: list[Any]) -> Node:
        sign, inner = items
        node: Node = inner if sign == "+" else _node("negation", "", [inner], sign.start_pos)
        return node

    def call(self, items: list[Any]) -> Node:
        return _node("call", str(items[0]), items[1:], items[0].start_pos)

    def keyword(self, items: list[Any]) -> Node:
        return _node("keyword", str(items[0]), items[1:], items[0].start_pos)


@cache
def _parser() -> Lark:
    starts = ["formula", "expression"]
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", start=starts, transformer=_Builder())


def parse_formula(text: str) -> tuple[Node, Node]:
    """Return the syntax trees of the two sides of the ~."""
    if "~" not in text:
        raise FormulaError(
            msg("A formula needs a ~ between the response and the predictors, as in y ~ a + b.")
        ).at(text, text.index("=") if "=" in text else len(text))
    left, right = _parse(text, "formula")
    return left, right


def parse_expression(text: str) -> Node:
    return _parse(text, "expression")[0]


def _parse(text: str, start: str) -> list[Node]:
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(
            msg(
                "The formula is longer than the limit of {limit:count} characters. A dot stands "
                "for every other column.",
                limit=MOST_CHARACTERS,
            )
        )
    try:
        parser, depth = _parser().parse_interactive(text, start), 0
        for token in parser.iter_parse():
            depth += (token == "(") - (token == ")")
            if depth > MOST_NESTING:
                raise _TooDeepError
        nodes: list[Node] = parser.resume_parse()  # type: ignore[no-untyped-call]
    except _TooDeepError:
        raise FormulaError(
            msg("The formula is nested more than {limit} deep. Simplify it.", limit=MOST_NESTING)
        ) from None
    except UnexpectedCharacters as error:
        raise FormulaError(*_bad_character(error.char)).at(text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        token = error.token
        position = len(text.rstrip()) if token.type == "$END" else token.start_pos
        raise FormulaError(*_bad_token(token, error.expected)).at(text, position or 0) from None
    return nodes


_BACKTICKS = msg(
    "Join terms with +, and put a name with spaces or signs in backticks, as in `unit price`."
)


def _bad_character(character: str) -> list[Message]:
    if character in "`\"'":
        return [msg("This quote is never closed. Add the closing one.")]
    return [msg("The formula cannot have {text} here.", text=character), _BACKTICKS]


def _bad_token(token: Token, expected: set[str]) -> list[Message]:
    if token.type != "$END":
        unexpected = msg("The formula cannot have {text} here.", text=str(token))
        return [unexpected, msg("A term is missing.") if "NAME" in expected else _BACKTICKS]
    if "NAME" in expected:
        return [msg("The formula ends where a term should follow. Add one, or remove the sign.")]
    return [msg("A bracket is never closed. Add the closing one.")]
