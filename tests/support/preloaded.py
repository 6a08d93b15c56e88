"""What every command of a test would import, paid for once in the process that forks them."""

import gc
import importlib
import pkgutil

import unswayed
from unswayed._plugin.session import Evidence
from unswayed._results.run import Release, Run
from unswayed._results.schema import adapter

_LIBRARIES = """pytest pytest_html.plugin pytest_metadata.plugin xdist.plugin xdist.looponfail vcr
    genai_prices.data openai.resources.chat openai.types.chat"""
# These import Hypothesis or PRAW, which few commands need.
_SELDOM = ("__main__", "_hunt", "_data", "_cli")

for name in _LIBRARIES.split():
    importlib.import_module(name)
for module in pkgutil.walk_packages(unswayed.__path__, "unswayed."):
    if module.name.split(".")[1] not in _SELDOM:
        importlib.import_module(module.name)
for kind in (Run, Release, Evidence):
    adapter(kind)
gc.freeze()
