"""Settings in their flat and nested forms, and registries that say which are valid."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from shoal._errors import BadRequest
from shoal._state.cluster_state import Json, Settings
from shoal._state.patterns import matches

Changes = dict[str, str | list[str] | None]
"""Flat settings in which `None` restores the default. The name of such a one may hold `*`."""

Check = Callable[[str], object]
"""Raises `BadRequest` for a value that it does not accept."""

_MAX_DEPTH = 20


class Setting(Struct, frozen=True):
    default: str | list[str] | None
    check: Check = str
    dynamic: bool = True
    """Whether it can change while its index is open."""
    takes_list: bool = False


class Registry:
    """A name that ends in `.*` stands for a whole group."""

    def __init__(self, settings: dict[str, Setting], refused: Mapping[str, str]) -> None:
        self._settings = settings
        self._groups = {name[:-1]: kind for name, kind in settings.items() if name.endswith("*")}
        self._refused = refused
        self.defaults: Settings = {
            name: setting.default
            for name, setting in settings.items()
            if setting.default is not None
        }

    def find(self, name: str) -> Setting:
        for pattern, reason in self._refused.items():
            if matches(pattern, name):
                raise BadRequest(f"the setting [{name}] {reason}")
        if setting := self._settings.get(name):
            return setting
        for prefix, setting in self._groups.items():
            if name.startswith(prefix):
                return setting
        from difflib import get_close_matches

        close = get_close_matches(name[:100], self._settings, n=1, cutoff=0.85)
        hint = f"; is [{close[0]}] meant?" if close else ""
        raise BadRequest(f"there is no setting [{name}]{hint}")

    def validate(self, changes: Changes) -> None:
        for name, value in changes.items():
            if value is None and "*" in name:
                continue
            setting = self.find(name)
            if isinstance(value, list) and not setting.takes_list:
                raise BadRequest(f"the setting [{name}] takes one value, not a list")
            try:
                if isinstance(value, str):
                    setting.check(value)
            except BadRequest as error:
                raise BadRequest(f"the setting [{name}] has a bad value: {error}") from None


def boolean(text: str) -> None:
    one_of("true", "false")(text)


def one_of(*choices: str) -> Check:
    def check(text: str) -> None:
        if text not in choices:
            raise BadRequest(f"[{text}] is none of {', '.join(choices)}")

    return check


def number(kind: type[float], least: float, most: float = 2**31 - 1) -> Check:
    def check(text: str) -> None:
        try:
            plain = text.isascii() and "_" not in text and text == text.strip()
            fits = plain and least <= kind(text) <= most
        except ValueError:
            fits = False
        if not fits:
            what = "a whole number" if kind is int else "a number"
            raise BadRequest(f"[{text}] is not {what} from {least} to {most}")

    return check


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Changes:
    """Accepts any mixture of dotted names and objects, and makes every value text."""
    flat: Changes = {}
    for key, value in nested.items():
        name = prefix + key
        if name.count(".") > _MAX_DEPTH:
            raise BadRequest(f"the setting [{name}] is more than {_MAX_DEPTH} levels deep")
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            value = {str(place): item for place, item in enumerate(value)}
        if isinstance(value, dict):
            flat |= flatten(value, name + ".")
        elif isinstance(value, list):
            flat[name] = [_text(item) for item in value if item is not None]
        else:
            flat[name] = None if value is None else _text(value)
    return flat


def nest(flat: Mapping[str, Any], prefix: str = "") -> Json:
    """The inverse of `flatten`. Where `a` has a value, `a.b` keeps its dot and stands beside it."""
    nested: Json = {}
    for name in sorted(flat):
        parent = nested
        key, *rest = name.removeprefix(prefix).split(".")
        for part in rest:
            if isinstance(child := parent.setdefault(key, {}), dict):
                parent, key = child, part
            else:
                key = f"{key}.{part}"
        parent[key] = flat[name]
    return nested


def render(settings: Mapping[str, Any], *, flat: bool) -> Json:
    return dict(sorted(settings.items())) if flat else nest(settings)


def applied(settings: Settings, changes: Changes) -> Settings:
    resets = [name for name, value in changes.items() if value is None]
    kept = {k: v for k, v in settings.items() if not any(matches(reset, k) for reset in resets)}
    return kept | {name: value for name, value in changes.items() if value is not None}


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
