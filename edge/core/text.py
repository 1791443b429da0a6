"""This module reads text files as people and spreadsheets save them."""

import csv
import io
import logging
import os
import re
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Sequence

from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 50_000_000
_HEADER_WITHIN = 30
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!


class Row(NamedTuple):
    """A row holds the cells of one line of a table, and can name that line in an error."""

    path: str
    line: int
    cells: Dict[str, str]

    def error(self, cause: str) -> RailedgeError:
        return RailedgeError(f"{self.path}, line {self.line}: {cause}.")

    def number(self, column: str) -> float:
        """Reads a cell as a number with a decimal point or a decimal comma."""
        text = self.cells[column].replace("\u2212", "-").rstrip("\u00b0 ")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text):
            raise self.error(f"the {column} `{text}` is not a plain number. Write it like 12.5 or 12,5")
        return float(text.replace(",", "."))


def read_bytes(path: str, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            if file.seek(0, io.SEEK_END) > limit:
                raise RailedgeError(f"{path} is past the limit of {limit / 1e6:g} MB. Split it.")
            file.seek(0)
            return file.read(limit)
    except OSError as error:
        raise RailedgeError(f"Cannot read {path} ({brief(error)}). Check the path and its permissions.") from error


def read_text(path: str, limit: int = MAX_TABLE_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RailedgeError(f"{path} is not UTF-8 text. Save it as UTF-8; in a spreadsheet, as `CSV UTF-8`.") from None


def read_table(
    path: str, text: str, columns: Mapping[str, Sequence[str]], needed: Sequence[str], keep_others: bool = False
) -> Iterator[Row]:
    """Gives the rows under the first line that names the `needed` columns. `columns` gives each one's usual headings.

    With `keep_others`, any other column is read too, under its own heading.
    """
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                names = _names(cells, columns)
                if set(needed) <= set(names):
                    names = [name or cell.strip() for cell, name in zip(cells, names)] if keep_others else names
                    unread = [cell for cell, name in zip(cells, names) if cell.strip() and not name]
                    for missing in columns.keys() - set(names) if unread else ():
                        log.warning("%s has no column `%s`. These are not read: %s.", path, missing, ", ".join(unread))
                    yield from _rows(path, reader, names, cells)
                    return
                if reader.line_num > _HEADER_WITHIN:
                    break
        except csv.Error as error:
            raise RailedgeError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from error
    raise RailedgeError(f"{path} has no header row with the columns {' and '.join(needed)}. Add one.")


def _names(cells: List[str], columns: Mapping[str, Sequence[str]]) -> List[str]:
    """A unit in brackets is dropped. A column's own name goes before its other headings."""
    headings = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in cells]
    name_of = {each: name for name, others in columns.items() for each in ([name] if name in headings else others)}
    return [name_of.get(heading, "") for heading in headings]


def _rows(path: str, reader: Any, names: List[str], header: List[str]) -> Iterator[Row]:
    twice = [name for name in names if name and names.count(name) > 1]
    if twice:
        raise RailedgeError(f"{path} has two columns for the {twice[0]}. Keep one.")
    for cells in reader:
        values = [cell.strip() for cell in cells] + [""] * len(names)
        row = Row(path, reader.line_num, {name: value for name, value in zip(names, values) if name})
        if not any(values) or _COMMENT.match(values[0]) or cells == header:
            continue
        if any(values[len(names) :]):
            raise row.error("it has more cells than the header. Put numbers with decimal commas in quotes")
        yield row


def storable(text: str) -> str:
    """Returns a name from the system as proper text, even if the locale could not decode it."""
    content = text.encode("utf-8", "surrogateescape" if os.name == "posix" else "replace")
    return content.decode("utf-8", "backslashreplace")
