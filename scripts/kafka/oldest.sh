#!/usr/bin/env bash
# Runs Apache Kafka 2.3, the oldest that is supported, with its ZooKeeper on loopback. It has the plain and SASL PLAIN
# listeners of kafka.sh.
#
#   oldest.sh start | stop | env
version=2.3.1 pom=oldest.xml
source "$(dirname "$0")/common.sh"

port=19292
broker=$cache/oldest-broker zookeeper=$cache/oldest-zookeeper

configure() {
  cat >"$zookeeper/server.properties" <<EOF
dataDir=$zookeeper/data
clientPortAddress=127.0.0.1
clientPort=$((port + 5))
admin.enableServer=false
EOF
  cat >"$broker/server.properties" <<EOF
zookeeper.connect=127.0.0.1:$((port + 5))
zookeeper.connection.timeout.ms=60000
listeners=PLAINTEXT://127.0.0.1:$port,SASL_PLAINTEXT://127.0.0.1:$((port + 2))
log.dirs=$broker/data
$(one_replica)
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=$plain_users
authorizer.class.name=kafka.security.auth.SimpleAclAuthorizer
super.users=User:ANONYMOUS;User:alice
EOF
}

case ${1:-} in
start)
  fetch
  fresh "$broker"
  fresh "$zookeeper"
  configure
  launch "$zookeeper" org.apache.zookeeper.server.ZooKeeperServerMain
  launch "$broker"
  await "$broker"
  ;;
stop)
  halt "$broker"
  halt "$zookeeper"
  ;;
env) echo "export APIGENIE_TEST_KAFKA=127.0.0.1:$port APIGENIE_TEST_KAFKA_OLD=1" ;;
*) usage ;;
esac
