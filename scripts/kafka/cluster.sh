#!/usr/bin/env bash
# Runs three Apache Kafka brokers on loopback, for the test of a rolling restart.
#
#   cluster.sh start | stop | env
#   cluster.sh restart N    shut broker N (1 to 3) down in good order, and start it again
source "$(dirname "$0")/common.sh"

port=19190 # broker N listens on port + N, and its controller on port + 10 + N
nodes=(1 2 3)
KAFKA_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 # they start sooner

configure() {
  cat >"$cache/node-$1/server.properties" <<EOF
process.roles=broker,controller
node.id=$1
controller.quorum.voters=1@127.0.0.1:$((port + 11)),2@127.0.0.1:$((port + 12)),3@127.0.0.1:$((port + 13))
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$((port + $1)),CONTROLLER://127.0.0.1:$((port + 10 + $1))
advertised.listeners=PLAINTEXT://127.0.0.1:$((port + $1))
log.dirs=$cache/node-$1/data
min.insync.replicas=2
EOF
}

case ${1:-} in
start)
  fetch
  for n in "${nodes[@]}"; do
    fresh "$cache/node-$n"
    configure "$n"
    format "$cache/node-$n"
  done
  for n in "${nodes[@]}"; do launch "$cache/node-$n"; done
  for n in "${nodes[@]}"; do await "$cache/node-$n"; done
  ;;
restart)
  halt "$cache/node-$2" TERM
  launch "$cache/node-$2"
  await "$cache/node-$2"
  ;;
stop) for n in "${nodes[@]}"; do halt "$cache/node-$n"; done ;;
env) echo "export APIGENIE_TEST_CLUSTER=127.0.0.1:$((port + 1)),127.0.0.1:$((port + 2)),127.0.0.1:$((port + 3))" ;;
*) usage ;;
esac
