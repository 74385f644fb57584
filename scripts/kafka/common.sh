# What the scripts beside this file share. Each sets version and pom, and a folder for each process it runs.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${APIGENIE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/apigenie}
version=${version:-4.4.0}
jars=$cache/kafka-$version
java_options=(-cp "$jars/*" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn)

fetch() {
  [ -f "$jars/complete" ] && return
  mvn -q -B -f "$here/${pom:-pom.xml}" -Dkafka.version="$version" dependency:copy-dependencies -DoutputDirectory="$jars" >&2
  touch "$jars/complete"
}

# format FOLDER [OPTION...] makes the KRaft storage of FOLDER/server.properties.
format() {
  java "${java_options[@]}" kafka.tools.StorageTool format -t YXBpZ2VuaWUtdGVzdGluZw -c "$1/server.properties" "${@:2}" >"$1/log" 2>&1 ||
    { cat "$1/log" >&2; exit 1; }
}

# launch FOLDER [CLASS] starts a server on FOLDER/server.properties.
launch() {
  : >"$1/log"
  nohup java -Xmx768m "${java_options[@]}" ${KAFKA_JAVA_OPTIONS:-} -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
    -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaServer=info "${2:-kafka.Kafka}" "$1/server.properties" >>"$1/log" 2>&1 </dev/null &
  echo $! >"$1/pid"
}

# await FOLDER returns once its broker says that it has started.
await() {
  for _ in $(seq 900); do
    grep -qE 'Kafka Server started|KafkaServer id=.*\] started' "$1/log" && return
    sleep 0.2
    running "$1" || break
  done
  tail -n 40 "$1/log" >&2
  echo "Apache Kafka did not start" >&2
  exit 1
}

# A process id may have been reused since a reboot, so the command line has to agree too.
running() {
  [ -f "$1/pid" ] && ps -ww -o args= -p "$(cat "$1/pid")" | grep -qF "$1/server.properties"
}

# halt FOLDER [SIGNAL]
halt() {
  if running "$1"; then kill "-${2:-KILL}" "$(cat "$1/pid")"; fi
  while running "$1"; do sleep 0.1; done
  rm -f "$1/pid"
}

# fresh FOLDER stops its process and empties it.
fresh() {
  halt "$1"
  rm -rf "$1"
  mkdir -p "$1"
}

# one_replica prints the settings that let a single broker hold groups and transactions, and start them quickly.
one_replica() {
  cat <<EOF
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
EOF
}

plain_users='org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="alice-secret" user_bob="bob-secret";'

usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}
