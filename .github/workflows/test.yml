name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  linux:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run --long, tests/platforms.sh, tests/packages.sh]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # tests/packages.sh installs from a clone of this one.
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - name: Let the sandboxes make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run as root, which the power cuts and the tests of other users need
        run: |
          git config --global --add safe.directory "$PWD"
          sudo --preserve-env env "PATH=$PATH" ${{ matrix.command }}

  without-a-mount:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile default
      - run: cargo clippy --locked --lib --bins --test portable -- -D warnings
      - run: cargo test --locked --no-fail-fast --lib --test portable
