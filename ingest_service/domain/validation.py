"""Describes what is wrong with a JSON body."""

from typing import Any

from pydantic import ValidationError


def problems(errors: ValidationError) -> list[dict[str, Any]]:
    """List the first errors without their values, which may be secrets or whole files."""
    return [
        {"loc": ["body", *it["loc"]], "msg": it["msg"], "type": it["type"]} for it in errors.errors()[:10]
    ]
