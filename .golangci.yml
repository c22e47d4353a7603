version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    # Generated tables are held to the same standard as the rest.
    generated: disable
    rules:
      # A table has to store every field of its row, deprecated ones too.
      - path: worktable_gen\.go$
        linters: [staticcheck]
        text: SA1019
      # The generator names each embedded struct on a path, since a promoted name can be shadowed.
      - path: _gen(_test)?\.go$
        linters: [staticcheck]
        text: QF1008
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
