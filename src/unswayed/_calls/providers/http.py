"""Any HTTP service that takes JSON. `_service.py` talks to it."""

import os

from ..._suite.models import ModelConfig
from ..._util.files import digest
from ..versions import STATED, Facts
from . import Json
from ._app import AppProvider


class HttpService(AppProvider):
    client = "_service:ServiceClient"

    def name(self, config: ModelConfig) -> str:
        return "service"

    def fields(self, config: ModelConfig) -> Json:
        return config.model_dump(include={"body", "reply", "session"}, exclude_defaults=True)

    def facts(self, config: ModelConfig) -> dict[str, str]:
        stated = os.environ.get(config.version_env or "", "").strip()
        return {STATED: digest(stated)} if stated else {}

    def keeps_state(self, config: ModelConfig, facts: Facts) -> bool:
        return "session" in config.placeholders


PROVIDER = HttpService()
