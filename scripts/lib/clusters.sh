# shellcheck shell=bash disable=SC2154 # root and rabbitmq4 are set by common.sh
# For scripts/faults: installs what the clusters need, and runs the tests that start them.

# The nodes are started by rabbitmq-4/rabbitmq-server, which gives each a name of its own.
use_rabbitmq_4() {
  need_rabbitmq4
  export HAILER_RABBITMQ_4=$rabbitmq4 PATH=$root/scripts/lib/rabbitmq-4:$PATH
}

# test_clusters [NAME...]
test_clusters() {
  local name filters=()
  (($#)) || set -- kafka nats rabbitmq postgres
  for name in "$@"; do
    [[ $name =~ ^(kafka|nats|rabbitmq|postgres)$ ]] || die "no cluster is called '$name'; there are: kafka nats rabbitmq postgres"
    if [[ $name != postgres ]]; then filters+=("$name::"); fi
  done
  cd "$root" || exit
  need_rust
  need_console
  scripts/services install postgres "$@"
  export HAILER_CONSOLE=required
  cargo build --workspace --locked --all-targets
  if [[ $* == *postgres* ]]; then
    HAILER_FAULTS=whole scripts/test --test suite -- --nocapture --test-threads 1 deployed_postgres::failover::promotion
  fi
  ((${#filters[@]})) || return 0
  if [[ $* == *rabbitmq* ]]; then use_rabbitmq_4; fi
  # One cluster at a time, or they would measure each other.
  cargo test --workspace --locked --test clusters -- --nocapture --test-threads 1 "${filters[@]}"
}
