"""The result of `run`."""

from __future__ import annotations

import html
import json
import os
from typing import Any

from ._library import call, digits_of


class Report:
    """It prints as the command's table, and shows its page with charts in a notebook."""

    def __init__(self, text: str, exit_code: int) -> None:
        self._text = text
        self.data: dict[str, Any] = json.loads(text)
        """All of it, as `fp8bench run --json` prints it."""
        self.exit_code = exit_code
        """What the command would have exited with."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One for each kernel in each case."""
        rows: list[dict[str, Any]] = self.data["results"]
        return rows

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed

    def save(self, path: str | os.PathLike[str]) -> None:
        """The extension chooses the format: .json, .csv, .md, .xml (JUnit), .html or .svg."""
        call("save", report=self._text, path=digits_of(path))

    def __repr__(self) -> str:
        return str(call("render", report=self._text, format="")).strip("\n")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        page = html.escape(call("render", report=self._text, format="report.html"))
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe title="fp8bench" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
