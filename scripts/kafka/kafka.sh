#!/usr/bin/env bash
# Runs one Apache Kafka broker on loopback, for the tests and benchmarks. Needs Java 17, Maven and OpenSSL.
#
#   kafka.sh start          fetch the jars if needed, format new storage, start, and wait until it answers
#   kafka.sh env            print the variables that point the tests at it: eval "$(kafka.sh env)"
#   kafka.sh stop
#   kafka.sh java CLASS...  run a class or a .java file with Kafka's jars
#
# KAFKA_PORT is the plain listener. TLS, SASL, SASL over TLS and the controller take the next four ports.
set -euo pipefail

version=4.4.0
here=$(cd "$(dirname "$0")" && pwd)
cache=${APIGENIE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/apigenie}
jars=$cache/kafka-$version
port=${KAFKA_PORT:-19092}
state=$cache/broker-$port

fetch() {
  [ -f "$jars/complete" ] && return
  mvn -q -B -f "$here/pom.xml" -Dkafka.version=$version dependency:copy-dependencies -DoutputDirectory="$jars" >&2
  touch "$jars/complete"
}

java_options=(-cp "$jars/*" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn)

certificates() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  "${new[@]}" -subj /CN=test-ca -keyout "$state/ca.key" -out "$state/ca.pem" 2>/dev/null
  "${new[@]}" -subj /CN=localhost -CA "$state/ca.pem" -CAkey "$state/ca.key" \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
    -keyout "$state/broker.key" -out "$state/broker.crt" 2>/dev/null
  cat "$state/broker.key" "$state/broker.crt" >"$state/broker.pem"
}

configure() {
  local listeners="PLAINTEXT://127.0.0.1:$port,SSL://127.0.0.1:$((port + 1)),SASL_PLAINTEXT://127.0.0.1:$((port + 2)),SASL_SSL://127.0.0.1:$((port + 3))"
  cat >"$state/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$((port + 4))
controller.listener.names=CONTROLLER
listeners=$listeners,CONTROLLER://127.0.0.1:$((port + 4))
advertised.listeners=$listeners
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs=$state/data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
ssl.keystore.type=PEM
ssl.keystore.location=$state/broker.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:alice
EOF
  local listener
  for listener in sasl_plaintext sasl_ssl; do
    cat >>"$state/server.properties" <<EOF
listener.name.$listener.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="alice-secret" user_bob="bob-secret";
listener.name.$listener.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.$listener.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
EOF
  done
}

start() {
  fetch
  stop
  rm -rf "$state"
  mkdir -p "$state"
  certificates
  configure
  java "${java_options[@]}" kafka.tools.StorageTool format -t YXBpZ2VuaWUtdGVzdGluZw -c "$state/server.properties" \
    --add-scram 'SCRAM-SHA-256=[name=alice,password=alice-secret]' \
    --add-scram 'SCRAM-SHA-512=[name=alice,password=alice-secret]' >"$state/log" 2>&1 || { cat "$state/log" >&2; exit 1; }
  nohup java -Xmx1g "${java_options[@]}" -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
    kafka.Kafka "$state/server.properties" >>"$state/log" 2>&1 </dev/null &
  echo $! >"$state/pid"
  for _ in $(seq 600); do
    if grep -q 'Kafka Server started' "$state/log"; then
      echo "Apache Kafka $version is ready on 127.0.0.1:$port" >&2
      return
    fi
    running || break
    sleep 0.2
  done
  tail -n 40 "$state/log" >&2
  echo "Apache Kafka did not start" >&2
  exit 1
}

# The process id may have been reused since a reboot, so the command line has to agree too.
running() {
  [ -f "$state/pid" ] && ps -ww -o args= -p "$(cat "$state/pid")" | grep -qF "$state/server.properties"
}

stop() {
  if running; then kill -9 "$(cat "$state/pid")"; fi
  while running; do sleep 0.1; done
  rm -f "$state/pid"
}

case ${1:-} in
start) start ;;
stop) stop ;;
env)
  echo "export APIGENIE_TEST_KAFKA=127.0.0.1:$port"
  printf 'export APIGENIE_TEST_KAFKA_CA=%q\n' "$state/ca.pem"
  ;;
java)
  fetch
  shift
  exec java "${java_options[@]}" "$@"
  ;;
*)
  sed -n '2,9s/^# \{0,1\}//p' "$0" >&2
  exit 2
  ;;
esac
