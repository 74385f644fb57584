version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions: # they return the finding that they change, so that calls can be chained
        - (*apigenie/internal/diag.Finding).At
        - (*apigenie/internal/diag.Finding).WithHint
        - (*apigenie/internal/diag.Finding).Correcting
        - (*apigenie/internal/diag.Finding).Suggesting
        - (*apigenie/internal/projectfile.File).report
        - (*apigenie/asyncapi.fit).violate
    misspell:
      ignore-rules: [mosquitto]
    errorlint:
      errorf: false # findings format their causes as text
    depguard:
      # No import points to a higher layer: see docs/architecture.md.
      rules:
        sarama-stays-in-kafka:
          files: [$all, "!$test", "!${base-path}/kafka/*.go", "!${base-path}/bench/**"]
          deny:
            - pkg: github.com/IBM/sarama
            - pkg: github.com/xdg-go/scram
        kfake-stays-in-kafkatest:
          files: [$all, "!${base-path}/kafka/kafkatest/**"]
          deny:
            - pkg: github.com/twmb/franz-go/pkg/kfake
        goja-stays-in-script:
          files: [$all, "!${base-path}/internal/script/**"]
          deny:
            - pkg: github.com/dop251/goja
        test-helpers-stay-in-tests:
          files: [$all, "!$test", "!${base-path}/bench/**"]
          deny:
            - pkg: apigenie/internal/auth/authtest
            - pkg: apigenie/internal/brokertest
            - pkg: apigenie/internal/corpustest
            - pkg: apigenie/internal/wire/wiretest
        layer-0:
          files: ["${base-path}/internal/{diag,value,pattern}/**", "!$test"]
          deny:
            - pkg: apigenie/
        layer-1:
          files: ["${base-path}/{parser,internal/secret,internal/wire}/**", "!$test"]
          list-mode: lax
          allow: [apigenie/internal/diag, apigenie/internal/value, apigenie/internal/pattern, apigenie/internal/wire$]
          deny:
            - pkg: apigenie/
        layer-2-and-any-new-package:
          files: [$all, "!$test", "!${base-path}/{assert,asyncapi,reporter,regions,cmd,bench}/**", "!${base-path}/internal/{lsp,record,replay,generate,load}/**"]
          deny:
            - pkg: apigenie/assert
            - pkg: apigenie/asyncapi
            - pkg: apigenie/reporter
        layer-3-imports-no-transport:
          files: ["${base-path}/{assert,asyncapi,reporter}/**", "!$test"]
          deny:
            - pkg: apigenie/kafka
            - pkg: apigenie/internal/web
            - pkg: apigenie/internal/feed
            - pkg: apigenie/internal/mqtt
            - pkg: apigenie/internal/socket
        layer-4-only-emits-events:
          files: ["${base-path}/regions/**", "!$test"]
          deny:
            - pkg: apigenie/reporter
        layers-up-to-4:
          files: [$all, "!$test", "!${base-path}/{cmd,bench}/**", "!${base-path}/internal/{lsp,record,replay,generate,load}/**"]
          deny:
            - pkg: apigenie/regions
            - pkg: apigenie/internal/lsp
            - pkg: apigenie/internal/record$
            - pkg: apigenie/internal/replay
            - pkg: apigenie/internal/generate
            - pkg: apigenie/internal/load
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
