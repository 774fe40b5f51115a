# Copy to .github/workflows/nightly.yml. It takes the scenarios to be under e2e, and
# twomachine to be a tool of your module:
#   go get -tool github.com/twomachine/twomachine/cmd/twomachine
name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  scenarios:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: go install github.com/twomachine/twomachine/cmd/twomachine
      # With exec, a cancelled job's signal reaches twomachine, which then writes its reports.
      - run: exec twomachine run e2e --strict --shard "$SHARD/3" --repeat 10 --report "parts/$SHARD"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: part-${{ matrix.shard }}
          path: parts
          include-hidden-files: true

  report:
    needs: scenarios
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: go install github.com/twomachine/twomachine/cmd/twomachine
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          merge-multiple: true
          path: parts
      - run: twomachine merge --report report parts/*
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: report
          include-hidden-files: true
