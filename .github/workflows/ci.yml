name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The minimum version that Cargo.toml states.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # The sandbox needs user namespaces, which Ubuntu withholds from unknown programs.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
