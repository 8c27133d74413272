"""A document as HTML."""

from betahat.render.html.document import STYLESHEET, to_fragment

__all__ = ["STYLESHEET", "to_fragment"]
