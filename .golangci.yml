version: "2"
run:
  tests: true
  build-tags: [kind, tools]
linters:
  default: standard
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
