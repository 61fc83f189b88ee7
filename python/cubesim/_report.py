"""The report of a run."""

import html
import json
from collections.abc import Iterator, Mapping
from typing import Any

from cubesim.errors import KernelError


class Report(Mapping[str, Any]):
    """The JSON report. Its keys are also attributes: `report.cycles`, `report.traffic["gm_to_l1"]`."""

    def __init__(self, json_text: str, text: str = "") -> None:
        self._values: dict[str, Any] = json.loads(json_text)
        self._text = text

    @property
    def ok(self) -> bool:
        return bool(self["status"] == "ok")

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._values:
            raise AttributeError(f"this report has no '{key}'")
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        if self._text:
            return self._text
        messages = [finding["message"] for finding in self.get("findings", [])]
        check = self.get("verification", {})
        mismatch = check.get("first_mismatch") or check.get("inconclusive")
        compared = "match" if "verification" in self else "not compared"
        outcome = self.get("error") or mismatch or f"{self['time_us']:.2f} us, values {compared}"
        return "\n".join([f"<{self.get('name', '')} {self['status']}: {outcome}>", *messages])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def assert_ok(report: Report) -> None:
    """Fails a test, with the findings and their source lines, unless the report's status is "ok"."""
    __tracebackhide__ = True  # pytest then points at the caller
    if not report.ok:
        raise KernelError(f"\n{report!r}")
