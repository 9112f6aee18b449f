# What .ci/run does not check: Windows, and the lowest versions that pyproject.toml allows. apple.yml has the Mac.
name: Systems

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: systems-${{ github.ref }}
  cancel-in-progress: true

jobs:
  python:
    name: ${{ matrix.system }}, ${{ matrix.versions }} versions
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: windows-2025, versions: highest }
          - { system: ubuntu-24.04, versions: highest }
          - { system: ubuntu-24.04, versions: lowest-direct }
    defaults:
      run:
        shell: bash
    env:
      CI: "" # So the tests that need the shared photos, which are not in the repository, are skipped.
      UV_SYSTEM_PYTHON: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: |
          pip install uv
          uv pip install --no-cache --resolution ${{ matrix.versions }} -r pyproject.toml --extra train
          uv pip install pytest pytest-xdist hypothesis hatchling
          uv pip install --no-deps --editable .
      - name: Export the shipped model, and check its bundle
        run: |
          fsm export --target onnx --out bundle
          fsm verify bundle
      - name: Teach, train, resume and export
        run: >
          pytest
          tests/runtime/test_recognizer.py tests/runtime/test_images.py tests/runtime/test_videos.py
          tests/data/test_layouts.py
          tests/training/test_checkpoint.py tests/training/test_starting.py
          tests/export/test_onnx.py
      - name: Test the rest of the runtime, the data and Core ML's export
        if: runner.os == 'Linux' # These use POSIX's signals, links and permissions, and coremltools.
        run: |
          pytest -m "not slow" tests/runtime tests/finding tests/naming tests/data tests/demo/test_server.py
          pytest tests/export/test_coreml.py
