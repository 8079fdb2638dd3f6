"""Fovea's errors, as exceptions."""

from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """`message` gives the place and the value, and `hint` the fix where one is known."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class InputError(Error):
    """An argument, the spec or an input file is wrong."""


class RunError(Error):
    """The work itself failed."""


def error_from(reply: Mapping[str, Any]) -> Error:
    kind = InputError if reply["bad_input"] else RunError
    # The program takes a dict's keys as overrides, and so would name a place that the caller never saw.
    return kind(reply["message"].replace("the command line: ", ""), reply["hint"])
