#!/usr/bin/env bash
# Runs one Apache Kafka broker on loopback, for the tests and benchmarks. Needs Java 25, Maven 3.10 and OpenSSL.
#
#   kafka.sh start          fetch the jars if needed, format new storage, start, and wait until it answers
#   kafka.sh env            print the variables that point the tests at it: eval "$(kafka.sh env)"
#   kafka.sh stop
#   kafka.sh java CLASS...  run a class or a .java file with Kafka's jars
#
# KAFKA_PORT is the plain listener. TLS, SASL, SASL over TLS, mutual TLS and the controller take the next five ports.
source "$(dirname "$0")/common.sh"

port=${KAFKA_PORT:-19092}
state=$cache/broker-$port

certificates() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  "${new[@]}" -subj /CN=test-ca -keyout "$state/ca.key" -out "$state/ca.pem" 2>/dev/null
  "${new[@]}" -subj /CN=localhost -CA "$state/ca.pem" -CAkey "$state/ca.key" \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
    -keyout "$state/broker.key" -out "$state/broker.crt" 2>/dev/null
  "${new[@]}" -subj /CN=client -CA "$state/ca.pem" -CAkey "$state/ca.key" -addext basicConstraints=CA:FALSE \
    -keyout "$state/client.key" -out "$state/client.crt" 2>/dev/null
  cat "$state/broker.key" "$state/broker.crt" >"$state/broker.pem"
}

configure() {
  local listeners="PLAINTEXT://127.0.0.1:$port,SSL://127.0.0.1:$((port + 1)),SASL_PLAINTEXT://127.0.0.1:$((port + 2)),SASL_SSL://127.0.0.1:$((port + 3)),MUTUAL://127.0.0.1:$((port + 4))"
  cat >"$state/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$((port + 5))
controller.listener.names=CONTROLLER
listeners=$listeners,CONTROLLER://127.0.0.1:$((port + 5))
advertised.listeners=$listeners
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT
log.dirs=$state/data
$(one_replica)
ssl.keystore.type=PEM
ssl.keystore.location=$state/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=$state/ca.pem
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.sasl_plaintext.oauthbearer.connections.max.reauth.ms=600000
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:alice;User:CN=client
EOF
  local listener
  for listener in sasl_plaintext sasl_ssl; do
    cat >>"$state/server.properties" <<EOF
listener.name.$listener.plain.sasl.jaas.config=$plain_users
listener.name.$listener.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.$listener.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
EOF
  done
}

case ${1:-} in
start)
  fetch
  fresh "$state"
  certificates
  configure
  format "$state" --add-scram 'SCRAM-SHA-256=[name=alice,password=alice-secret]' --add-scram 'SCRAM-SHA-512=[name=alice,password=alice-secret]'
  launch "$state"
  await "$state"
  echo "Apache Kafka $version is ready on 127.0.0.1:$port" >&2
  ;;
stop) halt "$state" ;;
env)
  echo "export APIGENIE_TEST_KAFKA=127.0.0.1:$port"
  printf 'export APIGENIE_TEST_KAFKA_CA=%q\n' "$state/ca.pem"
  ;;
java)
  fetch
  exec java "${java_options[@]}" "${@:2}"
  ;;
*) usage ;;
esac
