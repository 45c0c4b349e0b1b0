name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  # A run on main tries the packages, and fills the only cache that a tag's run can read.
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  package:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The tests install from a clone of this one.
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: release-${{ matrix.runner }}-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: release-${{ matrix.runner }}-${{ env.RUSTUP_TOOLCHAIN }}-
      - run: mount-scripts/package.sh packages
      - if: matrix.runner == 'ubuntu-24.04'
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.runner == 'ubuntu-24.04'
        run: PACKAGES=packages tests/packages.sh
      - if: matrix.runner != 'ubuntu-24.04'
        name: Install the wheel and the npm tarball, and save a task with each
        run: |
          python -m pip install --no-index --find-links packages --target "$RUNNER_TEMP/wheel" crumbfs
          npm install --global --offline ./packages/*.tgz
          mkdir "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          for program in crumbfs ../wheel/bin/crumbfs; do
            "$program" setup
            "$program" add One
            "$program" resume
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: packages

  draft:
    needs: package
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: packages
          merge-multiple: true
      - run: cd packages && sha256sum crumbfs-* >SHA256SUMS
      - name: Make a draft release, for a person to publish
        run: |
          changelog=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/changelog.md
          gh release create "$GITHUB_REF_NAME" packages/* --draft --verify-tag --notes "See the [changelog]($changelog)."
        env:
          GH_TOKEN: ${{ github.token }}
