version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gprof-mpi/gprof-mpi]
