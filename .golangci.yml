version: "2"
run:
  build-tags: [conformance]
linters:
  default: standard
  enable: [gochecknoinits, gocritic, lll]
  settings:
    gocritic:
      disable-all: true
      enabled-checks: [initClause]
    lll:
      line-length: 140
      tab-width: 4
  exclusions:
    rules:
      # Only an init function can keep the main goroutine on the main thread.
      - path: sql/parser/stack_test.go
        linters: [gochecknoinits]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
