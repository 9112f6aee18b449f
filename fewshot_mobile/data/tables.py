"""Reads a CSV file as spreadsheets save it.

The separator may be a comma, a semicolon or a tab. The header may be in any order and letter case, below a title.
"""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from fewshot_mobile.data.text import decode_text
from fewshot_mobile.support.errors import FsmError

_TITLE_ROWS = 50


def has_columns(data: bytes, columns: Sequence[str]) -> bool:
    return _find_header(decode_text(data), columns) is not None


def read_table(data: bytes, columns: Sequence[str], where: object) -> list[list[str]]:
    """The cells under `columns`, row by row, without surrounding spaces. Empty rows and comments are left out."""
    text = decode_text(data)
    if (found := _find_header(text, columns)) is None:
        raise FsmError(f"{where} needs a header row with the columns {', '.join(columns[:-1])} and {columns[-1]}")
    separator, header_line, places = found
    return _cells(text, separator, header_line, dict(zip(places, columns, strict=True)), where)


def read_columns(data: bytes, first: str, where: object) -> tuple[list[str], list[list[str]]]:
    """The names of all the columns but `first`, as they are written. Then the rows, each with that column first."""
    text = decode_text(data)
    if (found := _find_header(text, [first])) is None:
        raise FsmError(f"{where} needs a header row with the column {first}")
    separator, header_line, (first_place,) = found
    header = next(islice(_rows(text, separator), header_line - 1, None))
    others = {place: name for place, name in enumerate(header) if name and place != first_place}
    return list(others.values()), _cells(text, separator, header_line, {first_place: first} | others, where)


def _cells(text: str, separator: str, header_line: int, columns: Mapping[int, str], where: object) -> list[list[str]]:
    """`columns` gives the name of each wanted place."""
    table = []
    try:
        for line, row in islice(enumerate(_rows(text, separator), 1), header_line, None):
            cells = [row[place] if place < len(row) else "" for place in columns]
            if all(cells):
                table.append(cells)
            elif any(cells) and not row[0].startswith("#"):
                empty = list(columns.values())[cells.index("")]
                raise FsmError(f"{where} has no {empty} on line {line}; fill it in or remove it")
    except csv.Error as error:
        raise FsmError(f"{where} is not a CSV file: {error}") from None
    return table


def _find_header(text: str, columns: Sequence[str]) -> tuple[str, int, list[int]] | None:
    """The separator, the header's line, and the place of each column.

    The separator is the one that yields the wanted header. A sniffer would guess it from the cells, and `csv.Sniffer`
    fails on a title row.
    """
    for separator in ",;\t":
        try:
            for line, row in enumerate(islice(_rows(text, separator), _TITLE_ROWS), 1):
                header = [cell.lower() for cell in row]
                if all(column in header for column in columns):
                    return separator, line, [header.index(column) for column in columns]
        except csv.Error:
            continue
    return None


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]
