version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [lll, gocognit]
  settings:
    lll:
      line-length: 130
    gocognit:
      min-complexity: 20
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
