"""Words and numbers. Code makes `Message`s and `Number`s; a `Voice` says them in one language."""

from betahat.language.numbers import Number
from betahat.language.voice import ENGLISH, Message, Text, Voice, msg, msg_in, msg_n, option_name

__all__ = ["ENGLISH", "Message", "Number", "Text", "Voice", "msg", "msg_in", "msg_n", "option_name"]
