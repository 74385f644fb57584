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
      # Imports point only to lower layers: see docs/architecture.md.
      rules:
        sarama-stays-in-kafka:
          files: [$all, "!$test", "!**/kafka/*.go", "!**/bench/**"]
          deny:
            - pkg: github.com/IBM/sarama
            - pkg: github.com/xdg-go/scram
        kfake-stays-in-kafkatest:
          files: [$all, "!**/kafka/kafkatest/**"]
          deny:
            - pkg: github.com/twmb/franz-go/pkg/kfake
        layers-0-and-1:
          files: ["**/parser/*.go", "**/internal/{diag,secret,value,wire,pattern}/*.go", "!$test"]
          list-mode: lax
          allow: [apigenie/internal/diag, apigenie/internal/value]
          deny:
            - pkg: apigenie/
        layer-2:
          files: ["**/kafka/**", "**/internal/{codec,expr,script,event,web,feed,mqtt,socket,environment,projectfile,auth,registry,rows,recording,measure}/**", "!$test"]
          deny:
            - pkg: apigenie/assert
            - pkg: apigenie/asyncapi
            - pkg: apigenie/reporter
            - pkg: apigenie/regions
        layer-3:
          files: ["**/{assert,asyncapi,reporter}/**", "!$test"]
          deny:
            - pkg: apigenie/regions
            - pkg: apigenie/kafka
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
