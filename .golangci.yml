version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # Imports point one way: cmd, then internal, then the libraries.
        libraries:
          files: ["**/client/**", "**/composite/**", "**/engine/**", "**/raftfsm/**", "**/transport/**", "!$test"]
          list-mode: lax
          # These two import nothing of tenet.
          allow: [github.com/tenet-kb/tenet/internal/nearest, github.com/tenet-kb/tenet/internal/wait]
          deny:
            - pkg: github.com/tenet-kb/tenet/internal
              desc: libraries do not depend on the services
        reasoning:
          files: ["**/composite/**", "**/engine/**", "!$test"]
          deny:
            - pkg: github.com/nats-io
              desc: reasoning does no I/O
            - pkg: github.com/tenet-kb/tenet/transport
              desc: reasoning does no I/O
    gocognit:
      min-complexity: 40
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Machinery is commented where there is a reason to give. Public packages document every name.
      - path: (^|/)internal/
        linters: [revive]
        text: "^exported: "

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
