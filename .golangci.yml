version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    staticcheck:
      # Naming an embedded field is often the clearer way to say whose field it is.
      checks: [all, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        one-git-launcher:
          files: ["**/jailer/**", "**/places/**", "**/memory/**", "**/web/**", "!$test"]
          deny:
            - pkg: os/exec
              desc: start git through the refs package
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  build-tags: [cluster]
  allow-serial-runners: true
