name: Install Unswayed
description: Installs Unswayed from this repository, for the workflows that run the demo suite.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - shell: bash
      run: python -m pip install .
