FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /apigenie ./cmd/apigenie

# With a shell, which the Job needs to count its shards from 1.
FROM alpine:3
COPY --from=build /apigenie /usr/local/bin/apigenie
USER 65532
ENTRYPOINT ["apigenie"]
