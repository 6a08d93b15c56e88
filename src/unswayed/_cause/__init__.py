"""Why a check regressed: where the worsening lies, and which change to the target caused it."""
