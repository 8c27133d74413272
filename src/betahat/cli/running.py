"""What surrounds every command: its language, its progress bar, and refusals without tracebacks."""

import gc
import os
import re
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from betahat.cli.output import Output, tell
from betahat.cli.progress import progress_bar
from betahat.language import Voice, msg
from betahat.language.catalogue import locale_language
from betahat.problems import BetahatError, UsageError

_INTERRUPTED = 130
# glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD
_ONE_HEAP = {-8: 1, -3: 32 << 20, -1: 64 << 20}
_NOT_REPRODUCED = ("files", "format", "save", "rows", "plots", "plot_format")


def runs(body: Callable[..., None]) -> Callable[..., None]:
    """Call `body` with an `Output`, followed by the options that are not about presentation."""

    @wraps(body)
    def run(**options: Any) -> None:
        _replace_closed_streams()
        command = _command_line(click.get_current_context())
        voice = Voice(options.pop("lang", None) or locale_language(), options.pop("digits", 3))
        shown = {name: options.pop(name, None) for name in ("format", "style", "files")}
        output = Output(voice, shown["format"], shown["style"], shown["files"] or (), command)
        try:
            with _ends_cleanly(), progress_bar(voice):
                _load_library()
                body(output, **options)
        except BetahatError as error:
            tell(voice.say(msg("Error: {reason}", reason=error.say(voice))))
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except BrokenPipeError:
            raise  # the reader has seen enough, and click ends quietly
        except OSError as error:
            reason = msg(
                "Reading or writing failed: {reason}. Check that the disk and the temporary folder "
                "have room and may be used.",
                reason=error.strerror or str(error),
            )
            tell(voice.say(msg("Error: {reason}", reason=reason)))
            sys.exit(1)
        except MemoryError:
            tell(
                voice.say(
                    msg("There is not enough memory. Use fewer terms, or a CSV or Parquet file.")
                )
            )
            sys.exit(1)
        except KeyboardInterrupt:
            tell(voice.say(msg("Stopped.")))
            sys.exit(_INTERRUPTED)

    return run


def _replace_closed_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115


def _load_library() -> None:
    """Import and freeze the library, as searching it for garbage costs a fifth of a short run."""
    if "betahat.analysis" not in sys.modules:
        _share_freed_memory()
        gc.disable()
        import_module("betahat.api.entry_points")
        gc.freeze()
        gc.enable()


def _share_freed_memory() -> None:
    """Use one heap, or each thread and library hoards memory and each batch asks for it anew."""
    import ctypes

    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for setting, value in _ONE_HEAP.items():
            libc.mallopt(setting, value)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


@contextmanager
def _ends_cleanly() -> Iterator[None]:
    """Make termination or a lost terminal unwind as Ctrl-C does, which removes draft files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    endings = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    fatal = [ending for ending in endings if signal.getsignal(ending) == signal.SIG_DFL]
    for ending in fatal:
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    finally:
        for ending in fatal:
            signal.signal(ending, signal.SIG_DFL)


def _command_line(context: click.Context) -> str:
    """Return the command that gives the same figures again, without any password in it."""
    words = ["betahat", context.command.name or ""]
    for parameter in context.command.params:
        name = parameter.name or ""
        typed = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if not typed or name in _NOT_REPRODUCED:
            continue
        value = context.params[name]
        if isinstance(value, dict):
            value = tuple(f"{key}={item}" for key, items in value.items() for item in items)
        for item in value if isinstance(value, tuple) else (value,):
            flag = [] if isinstance(parameter, click.Argument) else [parameter.opts[-1]]
            words += flag if item is True else [*flag, _without_secrets(str(item))]
    return shlex.join(words)


def _without_secrets(word: str) -> str:
    """Cut an address that may hold a password to its scheme, as the password may be anywhere."""
    return re.sub(r"(?s)^(\w[\w+]*://).*[@?].*", r"\1…", word)
