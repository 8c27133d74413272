"""The bytes of a text file: unpacked, decoded, and cut at the ends of records."""

import codecs
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from betahat.language import msg
from betahat.problems import ReadError, UsageError
from betahat.table import remarks
from betahat.table.scanning import count
from betahat.table.scratch import Scratch
from betahat.table.stamp import Stamp

_PACKED = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_LONGEST_RECORD = 1 << 20


def _packer(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
    return next((module for magic, module in _PACKED.items() if start.startswith(magic)), None)


@contextmanager
def unpacked(stamp: Stamp) -> Iterator[IO[bytes]]:
    with stamp.unchanged():
        if (packer := _packer(stamp.path)) is None:
            with stamp.path.open("rb") as file:
                yield file
            return
        import lzma
        import zlib

        try:
            with import_module(packer).open(stamp.path, "rb") as file:
                yield file
        except (EOFError, zlib.error, lzma.LZMAError) as error:
            raise remarks.unreadable(stamp.name, error) from error


class TextFile:
    def __init__(self, stamp: Stamp, encoding: str | None) -> None:
        self.stamp = stamp
        self.encoding = encoding and _checked(encoding)  # None while all has been ASCII
        self._copy: Scratch | None = None
        self._recoded = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_copy": None}  # another machine makes its own

    def decode(self, data: bytes, *, complete: bool = True) -> str:
        if self.encoding is None and (not data.isascii() or b"\0" in data):
            import chardet

            found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
            if found["encoding"] is None:
                raise ReadError(
                    msg(
                        "{path} is a binary file of a kind that cannot be read. Export the data "
                        "as CSV, xlsx, sav or Parquet.",
                        path=self.stamp.name,
                    )
                )
            self.encoding = found["encoding"]
        with self._decoding():
            decoder = codecs.getincrementaldecoder(self.encoding or "ascii")()
            return decoder.decode(data, complete).removeprefix("\ufeff")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise ReadError(
                msg(
                    "{path} is not all text in {encoding}. Name its encoding with --encoding, or "
                    "save it as UTF-8.",
                    path=self.stamp.name,
                    encoding=self.encoding,
                )
            ) from error

    def start(self, size: int) -> tuple[str, bool]:
        """About that many bytes as text, and whether they are all that there is."""
        with unpacked(self.stamp) as file:
            data = file.read(size)
            if size >= 0:
                data += file.readline(size)
            complete = not file.read(1)
        text = self.decode(data, complete=complete)
        self._recoded = bool(self._wide() or re.search("\r[^\r\n]", text))
        return text, complete

    def plain(self) -> Path:
        """A file with the same text in which one can seek, and a line feed byte ends a line."""
        if self._copy is None and (self._recoded or _packer(self.stamp.path)):
            copy = Scratch()
            with unpacked(self.stamp) as file, self._decoding(), copy.path.open("wb") as target:
                if self._recoded:
                    # Latin-1 passes bytes through while the encoding is still unknown.
                    text = io.TextIOWrapper(file, self._wide() or "latin-1")
                    while part := text.read(1 << 20):
                        target.write(part.encode("utf-8" if self._wide() else "latin-1"))
                else:
                    shutil.copyfileobj(file, target)
            self._copy = copy
        return self._copy.path if self._copy else self.stamp.path

    def _wide(self) -> str | None:
        name = codecs.lookup(self.encoding or "ascii").name
        return name if name.startswith(("utf-16", "utf-32")) else None

    def text_of(self, chunk: bytes) -> str:
        """A chunk of the plain file."""
        return chunk.decode().removeprefix("\ufeff") if self._wide() else self.decode(chunk)

    def chunks(self, start: int, end: int, size: int) -> Iterator[bytes]:
        """The bytes of the plain file between two ends of records, cut at such ends."""
        with self.stamp.unchanged(), self.plain().open("rb") as file:
            while start < end:
                file.seek(min(start + size, end) - 1)
                stop = min(end, file.tell() + len(file.readline()))
                file.seek(start)
                chunk = file.read(stop - start)
                if b'"' in chunk and count(chunk, ord('"')) % 2:
                    chunk += _up_to_closing_quote(file, min(end - stop, _LONGEST_RECORD))
                self.stamp.check()
                start += len(chunk)
                yield chunk


def _up_to_closing_quote(file: IO[bytes], limit: int) -> bytes:
    """The rest of a record that is open, or nothing if the odd quote was an inch mark."""
    lines = []
    while limit > 0 and (line := file.readline()):
        limit -= len(line)
        lines.append(line)
        if line.count(b'"') % 2 and limit >= -2:
            return b"".join(lines)
    return b""


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise UsageError(
            msg("{name} is not an encoding. Try utf-8, utf-16 or cp1252.", name=encoding)
        ) from None
    return encoding
