# .gitlab-ci.yml. APIGENIE_REPOSITORY is a variable that holds the git URL of your copy of apigenie.
api-tests:
  image: golang:1.27
  before_script:
    - git clone --depth 1 "$APIGENIE_REPOSITORY" /tmp/apigenie && go install -C /tmp/apigenie ./cmd/apigenie
  script:
    - apigenie broker --port 9092 --spec asyncapi.yaml &
    - ./start-your-service &
    - apigenie run tests --spec asyncapi.yaml --wait 2m --report junit=report.xml
  artifacts:
    when: always
    reports: {junit: report.xml}
