name: Quick tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      PYTHONUTF8: "1" # The tests read UTF-8 files, and Windows defaults to another encoding.
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install wordctc
        run: python -m pip install -e ".[test]"
      # The faiss and torch wheels each bring an OpenMP library: see docs/development.md.
      - name: Allow two OpenMP libraries
        if: runner.os == 'macOS'
        run: printf 'KMP_DUPLICATE_LIB_OK=TRUE\nOMP_NUM_THREADS=1\n' >> "$GITHUB_ENV"
      - name: Run the quick tests
        run: pytest -m "not slow and not kenlm"
