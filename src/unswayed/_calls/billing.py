"""The `params` that change a call's price and never its reply. They are sent, but not hashed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._util.files import reading

CACHE_PARAMS = ("cache_control", "prompt_cache_options", "prompt_cache_retention")
_BILLING_PARAMS = ("service_tier", "prompt_cache_key", *CACHE_PARAMS)


def split_billing(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that can change a reply, and those that change only its price."""
    hashed = {key: params[key] for key in params if key not in _BILLING_PARAMS}
    billing = {key: params[key] for key in params if key in _BILLING_PARAMS}
    if isinstance(extra := params.get("extra_body"), dict):
        hashed["extra_body"], inner = split_billing(extra)
        billing |= inner
        if inner and not hashed["extra_body"]:
            del hashed["extra_body"]
    return hashed, billing


def were_hashed(shelf: Path, format_1_folder: Path, billing: Mapping[str, Any]) -> bool:
    """Whether a model has recordings from when these were hashed, and so must go on hashing them.

    shelf: the model's folder, as it is named with these among its settings.
    """
    if any(shelf.glob("[!.]*")):
        return True
    # A request is stored as a JSON string, so its quotation marks are escaped.
    keys = [f'\\"{key}\\":'.encode() for key in billing]
    for path in format_1_folder.rglob("*.json"):
        with reading(path):
            content = path.read_bytes()
        if all(key in content for key in keys):
            return True
    return False
