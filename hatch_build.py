"""Puts what `unswayed init` copies into the wheel, so that there is one copy to keep."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SuiteHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":  # It reads the checkout itself.
            return
        root = Path(self.root)
        shipped = runpy.run_path(str(root / "src/unswayed/_cli/starter/shipped.py"))
        folder = f"unswayed/_cli/starter/{shipped['WHEEL_FOLDER']}"
        for name in shipped["wheel_files"](root):
            build_data["force_include"][str(root / name)] = f"{folder}/{name}"
