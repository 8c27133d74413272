"""JSON Lines, read whole."""

import json
from dataclasses import replace

import numpy as np

from betahat.language import msg
from betahat.problems import ReadError
from betahat.table import remarks
from betahat.table.base import ReadOptions, Source
from betahat.table.objects import DictTable
from betahat.table.reader import Reader
from betahat.table.stamp import Stamp
from betahat.table.text import TextFile


def open_json_lines(stamp: Stamp, source: Source, options: ReadOptions) -> Reader:
    records, numbers = [], []
    for number, line in enumerate(TextFile(stamp, options.encoding).start(-1)[0].split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise ReadError(
                msg(
                    "Row {row} of {path} is not one whole JSON object. Write one object a line, "
                    "and check that the file is not cut off.",
                    row=number,
                    path=source.name,
                )
            )
        records.append(record)
        numbers.append(number)
    names = dict.fromkeys(name for record in records for name in record)
    table = DictTable({name: [record.get(name) for record in records] for name in names}, options)
    reading = remarks.reading(source.name, msg("JSON Lines"))
    table.source, table.borrowed = replace(source, reading=reading, typed=True), False
    table.rows = np.array(numbers, dtype=np.intp)
    return table
