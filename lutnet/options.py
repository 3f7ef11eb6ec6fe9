"""Checks on options, so that every command refuses a bad one in the same words."""

from collections.abc import Iterable, Mapping
from typing import Any

from lutnet.errors import LutnetError


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options without those that are None, which stands for the default."""
    return {key: value for key, value in options.items() if value is not None}


def flag(key: str) -> str:
    """An option as the command line spells it. A key within a section has only that spelling."""
    return key if "." in key else f"--{key.replace('_', '-')}"


def no_effect(key: str, reason: str) -> LutnetError:
    """The error for an option that would otherwise be dropped. `reason` says what it does."""
    return LutnetError(f"{flag(key)} would have no effect: it {reason}.")


def refuse(options: Mapping[str, Any], keys: Iterable[str], reason: str) -> None:
    """Refuse any of these `keys` that was given, since it would have no effect."""
    for key in keys:
        if options.get(key) is not None:
            raise no_effect(key, reason)


def as_list(value: Any) -> list[Any]:
    """An option that can be repeated takes one value or several."""
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if value not in (known := list(choices)):
        raise LutnetError(f"Unknown {what} {value!r}: choose one of {', '.join(known)}.")


def check_least(least: int, **options: int | None) -> None:
    for name, value in given(options).items():
        if value < least:
            raise LutnetError(f"--{name} must be at least {least}, not {value}.")


def check_timeout(seconds: float) -> None:
    if not seconds > 0:
        raise LutnetError(f"--timeout must be above 0 seconds, not {seconds:g}.")
