# Unswayed is not on PyPI, so never install it by name. The wheel beside this file is a copy of the
# version that wrote it. After an upgrade, run `unswayed init DIR --ci github` to renew the wheel.
name: Install Unswayed
description: Installs Unswayed, and whatever else the suite needs.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - shell: bash
      run: python -m pip install "$GITHUB_ACTION_PATH"/unswayed-*.whl
    # If the suite imports your own code, install its dependencies here:
    # - shell: bash
    #   run: python -m pip install -r requirements.txt
