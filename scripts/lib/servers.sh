# shellcheck shell=bash disable=SC2154 # root, dir and the ports are set by scripts/services
# How each server is run. For every NAME, run_NAME becomes the server, with its folder on its
# command line, and ready_NAME succeeds once it serves.

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
logged() { grep -q "$1" "$dir/log"; }
extra_settings() { if [[ -f $dir/extra.conf ]]; then cat "$dir/extra.conf"; fi; }

url_line() {
  case $1 in
    postgres) echo "POSTGRES_URL=postgres://hailer:$(cat "$dir/password")@127.0.0.1:$port/postgres" ;;
    rabbitmq) echo "RABBITMQ_URL=amqp://hailer:hailer@127.0.0.1:$port/%2f" ;;
    kafka) echo "KAFKA_URL=kafka://127.0.0.1:$port" ;;
    nats) echo "NATS_URL=nats://127.0.0.1:$port" ;;
    mqtt) echo "MQTT_URL=mqtt://127.0.0.1:$port" ;;
    rabbitmq4) echo "RABBITMQ4_URL=amqp://hailer:hailer@127.0.0.1:$port/%2f" ;;
    artemis) echo "ARTEMIS_URL=activemq://hailer:hailer@127.0.0.1:$port" ;;
    activemq) echo "ACTIVEMQ_URL=activemq://127.0.0.1:$port" ;;
  esac
}

run_postgres() {
  local as=(env) owner
  [[ -f $dir/password ]] || (umask 077 && od -An -N12 -tx1 /dev/urandom | tr -d ' \n' >"$dir/password")
  { cat "$root/deploy/postgres/postgresql.conf"; extra_settings; } >"$dir/postgresql.conf"
  if ((EUID == 0)); then # Postgres refuses to run as root
    owner=$(id -un postgres 2>/dev/null || echo nobody)
    chown -R "$owner" "$dir"
    as=(setpriv --reuid "$owner" --regid "$(id -g "$owner")" --clear-groups)
    "${as[@]}" test -w "$dir" || die "the user $owner cannot reach $dir; set HAILER_SERVICES_DIR to a folder that it can"
  fi
  if [[ ! -d $dir/data ]]; then
    rm -rf "$dir/new"
    "${as[@]}" initdb -D "$dir/new" -U hailer --pwfile "$dir/password" -A password -E UTF8 --no-locale --no-sync
    mv "$dir/new" "$dir/data"
  fi
  # It is known not to be running, but a killed server's id can linger and look alive to Postgres.
  rm -f "$dir/data/postmaster.pid"
  exec "${as[@]}" postgres -D "$dir/data" -c config_file="$dir/postgresql.conf" -h 127.0.0.1 -p "$port" -k ''
}
ready_postgres() { logged 'ready to accept connections'; }

run_rabbitmq() {
  {
    cat "$root/deploy/rabbitmq/rabbitmq.conf"
    grep -qs '^listeners' "$dir/extra.conf" || echo "listeners.tcp.default = 127.0.0.1:$port"
    extra_settings
  } >"$dir/rabbitmq.conf"
  [[ -f $dir/enabled_plugins ]] || echo '[].' >"$dir/enabled_plugins"
  export HOME=$dir ERL_EPMD_PORT=$second_port ERL_EPMD_ADDRESS=127.0.0.1 RABBITMQ_DIST_PORT=$third_port \
    RABBITMQ_NODENAME=hailer@localhost RABBITMQ_CONF_ENV_FILE=$dir/none RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf \
    RABBITMQ_ADVANCED_CONFIG_FILE=$dir/advanced.config RABBITMQ_ENABLED_PLUGINS_FILE=$dir/enabled_plugins \
    RABBITMQ_MNESIA_BASE=$dir/data RABBITMQ_LOG_BASE=$dir RABBITMQ_LOGS=- \
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}'
  # Erlang would otherwise start a name server of its own, which outlives the broker.
  epmd -port "$second_port" &
  until listening "$second_port"; do kill -0 $! && sleep 0.05 || exit 1; done
  exec rabbitmq-server -services_folder "$dir/"
}
ready_rabbitmq() { logged 'Server startup complete'; }

run_rabbitmq4() { PATH=$rabbitmq4/lib/rabbitmq/sbin:$rabbitmq4/bin:$PATH && run_rabbitmq; }
ready_rabbitmq4() { ready_rabbitmq; }

run_mqtt() {
  {
    cat "$root/deploy/mosquitto/mosquitto.conf"
    echo "user $(id -un)" # as root it would become a user who cannot write here
    echo "persistence_location $dir/"
    echo "listener $port 127.0.0.1"
    extra_settings
  } >"$dir/mosquitto.conf"
  exec mosquitto -c "$dir/mosquitto.conf"
}
ready_mqtt() { logged 'mosquitto version .* running'; }

run_nats() {
  { cat "$root/deploy/nats/nats.conf"; extra_settings; } >"$dir/nats.conf"
  exec nats-server -c "$dir/nats.conf" -a 127.0.0.1 -p "$port" -sd "$dir/data"
}
ready_nats() { logged 'Server is ready'; }

# Sets `java` to the command that runs a class from NAME's jars.
java_for() {
  # shellcheck disable=SC2206 # a list of words
  java=(java -Xms128m -Xmx768m -Djava.awt.headless=true -Djava.net.preferIPv4Stack=true ${HAILER_JAVA_OPTIONS:-}
    -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS
    -Dservices.folder="$dir/" -cp "$(jars_of "$1"):$(jars_of "$1")/*")
}

run_kafka() {
  {
    cat "$root/deploy/kafka/server.properties"
    echo "log.dirs=$dir/data"
    echo "listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$second_port"
    echo "controller.quorum.voters=1@127.0.0.1:$second_port"
    extra_settings
  } >"$dir/server.properties"
  java_for kafka
  if [[ ! -f $dir/data/meta.properties ]]; then
    local more=() line
    if [[ -f $dir/format.args ]]; then
      while IFS= read -r line; do more+=("$line"); done <"$dir/format.args"
    fi
    "${java[@]}" -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format -c "$dir/server.properties" \
      -t aGFpbGVyLXNlcnZpY2VzMQ ${more[@]+"${more[@]}"}
  fi
  exec "${java[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info kafka.Kafka "$dir/server.properties"
}
ready_kafka() { logged 'Kafka Server started'; }

run_activemq() {
  [[ -f $dir/activemq.xml ]] || cp "$root/deploy/activemq/activemq.xml" "$dir/"
  java_for activemq
  exec "${java[@]}" -Dactivemq.data="$dir/data" -Dlisten.address="127.0.0.1:$port" Launch activemq.xml
}
ready_activemq() { logged 'Apache ActiveMQ .* started'; }

# As `artemis create` makes it, with one port for all protocols.
run_artemis() {
  if [[ ! -f $dir/instance/bin/artemis ]]; then
    "$(jars_of artemis)/bin/artemis" create "$dir/instance" --force --silent --user hailer --password hailer \
      --require-login --host 127.0.0.1 --default-port "$port" --no-{amqp,hornetq,mqtt,stomp}-acceptor \
      --no-web --no-autotune --nio
  fi
  # It would otherwise take no message on a disk that is nine tenths full.
  { echo 'maxDiskUsage=100'; extra_settings; } >"$dir/instance/etc/broker.properties"
  JAVA_ARGS="-Xms128m -Xmx768m -Djava.net.preferIPv4Stack=true -Dlog4j2.disableJmx=true ${HAILER_JAVA_OPTIONS:-}" \
    exec "$dir/instance/bin/artemis" run
}
ready_artemis() { logged 'Server is now active'; }
