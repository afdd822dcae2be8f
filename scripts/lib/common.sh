# shellcheck shell=bash
# What the scripts share: finding the programs that they need, and installing those that are missing.
# Messages go to standard error, because standard output is for results.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${HAILER_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/hailer}

say() { printf '%s\n' "$*" >&2; }
die() { say "$(basename "$0"): $*"; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }

# Packages keep their servers off an ordinary user's PATH. Debian's RabbitMQ goes first, because
# the wrapper of the same name in /usr/sbin insists on the system's account and folders.
find_programs() {
  local folder
  for folder in /usr/sbin "$HOME/.cargo/bin" /usr/pgsql-*/bin \
    {/opt/homebrew,/usr/local}/{sbin,opt/postgresql@17/bin,opt/erlang/bin}; do
    if [[ -d $folder && :$PATH: != *:$folder:* ]]; then PATH=$PATH:$folder; fi
  done
  for folder in /usr/lib/postgresql/*/bin /usr/lib/rabbitmq/bin; do
    if [[ -d $folder && :$PATH: != *:$folder:* ]]; then PATH=$folder:$PATH; fi
  done
}
find_programs

java_is_recent() {
  has javac && [[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

is_installed() {
  case $1 in
    postgres) has initdb && has postgres ;;
    postgis) [[ -e $(dirname "$(command -v postgres)")/../lib/postgis-3.so || -d /opt/homebrew/opt/postgis ]] ;;
    rabbitmq) has rabbitmq-server && has epmd ;;
    nats) has nats-server ;;
    npm) has npm && node -e 'process.exit(+(parseInt(process.versions.node) < 18))' 2>/dev/null ;;
    chromium) [[ -x ${CHROMIUM:-} ]] || has chromium || has chromium-browser || has google-chrome ;;
    java) java_is_recent ;;
    maven) has mvn ;;
    cc) cc -E - <<<'#include <stdlib.h>' >/dev/null 2>&1 ;;
    compiler) has c++ && has make && has pkg-config && pkg-config --exists openssl zlib libcurl ;;
    python) has python3 && python3 -c 'import ensurepip, os, sys, sysconfig
sys.exit(sys.version_info < (3, 10) or not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' 2>/dev/null ;;
    *) has "$1" ;;
  esac
}

# Prints "Debian's packages|Homebrew's".
packages_for() {
  case $1 in
    postgres) echo 'postgresql|postgresql@17' ;;
    postgis) echo 'postgresql-postgis|postgis' ;;
    rabbitmq) echo 'rabbitmq-server|rabbitmq' ;;
    nats) echo 'nats-server|nats-server' ;;
    java) echo 'default-jdk-headless|openjdk' ;;
    cc) echo 'gcc libc6-dev|gcc' ;;
    compiler) echo 'g++ make pkg-config libssl-dev zlib1g-dev libcurl4-openssl-dev|pkg-config openssl zlib curl' ;;
    python) echo 'python3 python3-dev python3-venv|python' ;;
    promtool) echo 'prometheus|prometheus' ;;
    ps) echo 'procps|' ;;
    xmllint) echo 'libxml2-utils|libxml2' ;;
    npm) echo 'nodejs npm|node' ;;
    mosquitto_sub) echo 'mosquitto-clients|mosquitto' ;;
    *) echo "$1|$1" ;;
  esac
}

# need THING...: installs what is missing through apt, or stops and says what to install.
need() {
  local thing packages missing='' debian='' brew='' as_root=''
  for thing in "$@"; do
    is_installed "$thing" && continue
    packages=$(packages_for "$thing")
    missing+=" $thing" debian+=" ${packages%|*}" brew+=" ${packages#*|}"
  done
  [[ -n $missing ]] || return 0

  if ! has apt-get; then
    has brew && die "missing:$missing. Install with: brew install$brew"
    die "missing:$missing. Install your system's packages for these (Debian's are:$debian)"
  fi
  if ((EUID != 0)); then
    if has sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v -p "Password for %p, to install$debian: "; }; }; then
      as_root=sudo
    else
      die "missing:$missing. As root, run: apt-get update && apt-get install$debian"
    fi
  fi
  say "Installing$debian (Debian may also enable a package's own system service, which Hailer does not use)"
  local apt="$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300"
  # One unreachable source fails the update, though the packages may well come from another.
  $apt update >&2 || true
  # shellcheck disable=SC2086 # a list of words
  $apt install -y --no-install-recommends $debian >&2 || die "could not install$debian"
  find_programs
  for thing in $missing; do
    is_installed "$thing" || die "$thing is still missing or too old after installing$debian (Java 17, Node.js 18 and Python 3.10 are the oldest that will do)"
  done
}

# need_cargo: enough to build Hailer without Kafka.
need_cargo() {
  has cargo || die "missing: Rust. Install it from https://rustup.rs and run this again"
  need cc
}

# need_rust: enough to build everything. Kafka's client needs C++, make, OpenSSL, zlib and libcurl.
need_rust() {
  need_cargo
  need compiler
}

# need_console: installs the packages that check and test the console, as its lockfile has them.
need_console() {
  local from=$root/console/node_modules/.from
  need npm
  cmp -s "$root/console/package-lock.json" "$from" && return
  say "Installing the console's packages with npm"
  (cd "$root/console" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier >&2)
  cp "$root/console/package-lock.json" "$from"
}

# cached_folder NAME FILE...: a folder outside the checkout that changes whenever a FILE does.
cached_folder() { echo "$cache/$1-$(cd "$root" && cat "${@:2}" | cksum | cut -d' ' -f1)"; }

jars_of() { cached_folder "$1" "deploy/$1/pom.xml"; }

# need_jars NAME: resolves deploy/NAME/pom.xml into the cache, whole or not at all.
need_jars() {
  local jars partial archive
  jars=$(jars_of "$1")
  [[ -d $jars ]] && return
  need maven
  say "Fetching the jars of $1 with Maven"
  mkdir -p "$cache"
  partial=$(mktemp -d "$cache/partial.XXXXXX")
  if ! mvn -B -q -f "$root/deploy/$1/pom.xml" -DincludeScope=runtime -DoutputDirectory="$partial/${jars##*/}" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2; then
    rm -rf "$partial"
    die "Maven could not resolve deploy/$1/pom.xml"
  fi
  if [[ -f $root/deploy/$1/Launch.java ]]; then
    javac -proc:none -cp "$partial/${jars##*/}/*" -d "$partial/${jars##*/}" "$root/deploy/$1/Launch.java" >&2
  fi
  for archive in "$partial/${jars##*/}"/*.tar.gz; do
    if [[ -f $archive ]]; then tar -xzf "$archive" -C "${archive%/*}" --strip-components=1 && rm "$archive"; fi
  done
  # Another run may have got there first, which is as good.
  mv "$partial/${jars##*/}" "$cache/" 2>/dev/null || [[ -d $jars ]]
  rm -rf "$partial"
}

# need_rabbitmq4: installs RabbitMQ 4, which Debian lacks, from conda-forge into the cache.
rabbitmq4=$cache/rabbitmq-4
need_rabbitmq4() {
  mkdir -p "$cache"
  (
    if has flock; then flock 8; fi
    # This record is written once the package's files are in place.
    compgen -G "$rabbitmq4/conda-meta/rabbitmq-server-*.json" >/dev/null && exit
    has micromamba || die "missing: micromamba, which fetches RabbitMQ 4. See https://mamba.readthedocs.io"
    say "Fetching RabbitMQ 4 from conda-forge"
    micromamba create -q -y -p "$rabbitmq4" --override-channels -c conda-forge rabbitmq-server=4.2 >&2
  ) 8<"$cache"
}

# with_servers: starts a set of servers that lasts as long as this script, and exports their URLs.
with_servers() {
  local urls line
  servers=$(mktemp -d /tmp/hailer-servers.XXXXXX)
  trap 'HAILER_SERVICES_DIR=$servers "$root/scripts/services" down' EXIT
  say "Starting Postgres, RabbitMQ, Kafka, NATS, Mosquitto and ActiveMQ"
  urls=$(HAILER_SERVICES_DIR=$servers "$root/scripts/services" up)
  while IFS= read -r line; do export "${line?}"; done <<<"$urls"
}
