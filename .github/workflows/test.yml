name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git libicu72
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run
      - name: Install and validate the packages
        run: |
          curl -fsSLo "$SERVER_SCHEMA" "$(node -e 'import("./packaging/manifests.mjs").then((m) => console.log(m.registryEntry["$schema"]))')"
          npm run test:packages -- --accept-license
        env:
          SERVER_SCHEMA: /tmp/server.schema.json
      - name: Lint the workflows
        run: micromamba create -y -q -p /tmp/lint -c conda-forge actionlint && /tmp/lint/bin/actionlint

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The fixtures are built by MSVC.
      - uses: ilammy/msvc-dev-cmd@v1
      - name: Install WinDbg
        run: winget install --id Microsoft.WinDbg --exact --source winget --accept-package-agreements --accept-source-agreements --disable-interactivity
      - run: npm ci
      - name: Check that WinDbg's engine is the one in use
        run: |
          node dist/cli.mjs setup --accept-license
          if ((node dist/cli.mjs doctor --json | ConvertFrom-Json).engine.origin -ne 'windbg') { exit 1 }
      # A step of its own, so that the main job is seen to have run: no test of it may be skipped.
      - name: Triage crashes of programs that MSVC built
        run: node scripts/test.mjs --accept-license --forbid-pending test/triage/crashes.test.ts
      # With no code-server, the editor suite downloads desktop VS Code.
      - run: node scripts/test.mjs --accept-license
