name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      backend:
        description: Test this backend on a self-hosted runner that has its name as a label
        type: choice
        options: [none, cuda, hip, wgpu]

permissions:
  contents: read

jobs:
  without-a-card:
    if: github.event_name != 'workflow_dispatch' || inputs.backend == 'none'
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [run, emulated aarch64, emulated windows, bundle]
    steps:
      - run: apt-get update && apt-get install -y python3-pip
      - run: rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/checkout@v4
        with:
          # Cargo clones the checkout, and cannot clone a shallow one.
          fetch-depth: 0
      # The container's user does not own the checkout.
      - run: git config --global --add safe.directory '*'
      - run: .ci/${{ matrix.script }}

  on-a-card:
    if: github.event_name == 'workflow_dispatch' && inputs.backend != 'none'
    runs-on: [self-hosted, "${{ inputs.backend }}"]
    timeout-minutes: 60
    env:
      BACKEND: ${{ inputs.backend }}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/card "$BACKEND"
