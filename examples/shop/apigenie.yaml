version: 1
spec: asyncapi.yaml
embedded-mock: service.http
