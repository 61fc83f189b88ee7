"""Chips that can be edited."""

import ast
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from cubesim import _core

Field = int | float | bool | str


def chips() -> list[str]:
    """The names of the built-in chips."""
    return _core.chip_names()


def _field_of(text: str) -> Field:
    """A value as a chip file has it, where a string is escaped UTF-8 and a comment may follow."""
    if text.startswith(("true", "false")):
        return text.startswith("true")
    value: Field = ast.literal_eval("b" + text).decode(errors="replace") if text[0] == '"' else ast.literal_eval(text)
    return value


class Chip(Mapping[str, Field]):
    """A built-in chip or a chip file, with changes: `Chip("910b2", l2_mib=96)`, then `chip["cores"] = 8`."""

    def __init__(self, base: str | os.PathLike[str] = "910b2", **changes: Field) -> None:
        self._base = os.fspath(base)
        self._changes: dict[str, Field] = {}
        self._read(changes)

    def _options(self, changes: Mapping[str, Field] | None = None) -> list[tuple[str, str]]:
        fields = self._changes if changes is None else changes
        return [("chip", self._base), *(("set", f"{name}={value}") for name, value in fields.items())]

    def _read(self, changes: dict[str, Field]) -> None:
        self._text = _core.chip_text(self._options(changes))
        self._changes = changes
        self._fields: dict[str, Field] = {}
        for line in self._text.splitlines():
            name, _, value = line.partition(": ")
            if name.isidentifier():
                self._fields[name] = _field_of(value)

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def __setitem__(self, name: str, value: Field) -> None:
        self._read({**self._changes, name: value})

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"Chip({', '.join([repr(self._base), *(f'{k}={v!r}' for k, v in self._changes.items())])})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a chip file that stands alone."""
        Path(path).write_text(self._text, encoding="utf-8")
