# .github/workflows/api.yml. APIGENIE_REPOSITORY is a variable that holds the git URL of your copy of apigenie.
name: API tests
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      kafka:
        image: apache/kafka
        ports: ["9092:9092"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with: {go-version: "1.27", cache: false}
      - name: Install apigenie
        env: {REPOSITORY: "${{ vars.APIGENIE_REPOSITORY }}"}
        run: git clone --depth 1 "$REPOSITORY" "$RUNNER_TEMP/apigenie" && go install -C "$RUNNER_TEMP/apigenie" ./cmd/apigenie
      - name: Test
        run: |
          ./start-your-service &
          apigenie run tests --spec asyncapi.yaml --wait 2m --report html=report.html
      - uses: actions/upload-artifact@v7
        if: always()
        with: {name: report, path: report.html}
