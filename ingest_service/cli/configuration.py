"""The settings from flags and variables, and the `settings` command, which explains them."""

from argparse import Namespace
from typing import Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic_settings import SettingsError

from ingest_service.domain.errors import invalid
from ingest_service.settings import Settings


def load_settings(options: Namespace) -> Settings:
    flags = {
        name: value
        for name, value in vars(options).items()
        if name in Settings.model_fields and value is not None
    }
    try:
        return Settings(**flags)
    except SettingsError as error:
        raise invalid(f"A LECTURE_INGEST_* variable is not valid JSON: {error}") from None
    except ValidationError as errors:
        first = errors.errors()[0]
        name = f"LECTURE_INGEST_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise invalid(name + first["msg"].removeprefix("Value error, ")) from None


def reference() -> str:
    """Return all settings as a Markdown table. It shows defaults only, never what is set."""
    lines = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, []) else f"`{str(field.default).lower()}`"
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        listed = f": {', '.join(f'`{choice}`' for choice in choices)}" if choices else ""
        lines.append(f"| `{name.upper()}` | {default} | {field.description}{listed} |")
    return "\n".join(lines)


def run(options: Namespace) -> int:
    print(reference())
    return 0
