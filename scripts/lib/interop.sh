# shellcheck shell=bash disable=SC2154 # root and cache are set by common.sh
# For scripts/interop: installs, starts and stops the programs of docs/how-to/phone.md.

kannel=$cache/kannel/usr

# into_cache NAME COMMAND...: runs COMMAND in an empty folder, which becomes NAME if it succeeds.
into_cache() {
  [[ -d $cache/$1 ]] && return
  local partial
  mkdir -p "$cache"
  partial=$(mktemp -d "$cache/partial.XXXXXX")
  mkdir "$partial/$1"
  if ! (cd "$partial/$1" && "${@:2}" >&2); then
    rm -rf "$partial"
    die "could not install $1"
  fi
  # Another run may have got there first, which is as good.
  mv "$partial/$1" "$cache/" 2>/dev/null || [[ -d $cache/$1 ]]
  rm -rf "$partial"
}

apt_as_root() {
  local as_root=()
  if ((EUID != 0)); then
    has sudo || die "as root, run: apt-get ${*@Q}"
    as_root=(sudo)
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

# Unpacked and not installed, since installing would start a Kannel that listens on every address.
unpack_kannel() {
  say "Unpacking Debian's kannel and kannel-extras into $cache/kannel"
  local download=(apt-get -qq -o APT::Sandbox::User="$(id -un)" download kannel kannel-extras)
  "${download[@]}" || { apt_as_root update || true; "${download[@]}"; } || return
  dpkg-deb --field kannel_*.deb Depends >depends &&
    dpkg-deb --extract kannel_*.deb . && dpkg-deb --extract kannel-extras_*.deb . && rm ./*.deb
}

fetch_node_red() {
  say "Installing Node-RED 4 with npm"
  npm install --prefix . --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error node-red@4
}

need_gateway() {
  has apt-get || die "this takes Kannel from Debian's packages, so it needs Debian or a system like it"
  need curl jq openssl npm
  has ss || { say "Installing iproute2" && apt_as_root install -y --no-install-recommends iproute2; }
  into_cache kannel unpack_kannel
  if [[ $(ldd "$kannel/sbin/bearerbox") == *'not found'* ]]; then
    say "Installing the libraries that Kannel needs"
    apt_as_root satisfy -y --no-install-recommends "$(cat "$cache/kannel/depends")" || die "could not install Kannel's libraries"
  fi
  into_cache node-red-4 fetch_node_red
  if [[ ! -x $cache/ntfy/bin/ntfy ]]; then
    has micromamba || die "missing: micromamba, which fetches ntfy from conda-forge"
    say "Installing ntfy from conda-forge"
    micromamba create --quiet --yes --prefix "$cache/ntfy" -c conda-forge ntfy >&2
  fi
  PATH=$cache/ntfy/bin:$cache/node-red-4/node_modules/.bin:$kannel/sbin:$kannel/lib/kannel/test:$PATH
}

declare -A started=()

# start NAME COMMAND...: runs it in the background, logging to NAME.log.
start() {
  "${@:2}" <&0 >>"$1.log" 2>&1 &
  started[$1]=$!
}

# The data is about to go, so nothing is asked to stop politely.
stop() {
  kill -KILL "${started[$1]}" 2>/dev/null || true
  wait "${started[$1]}" 2>/dev/null || true
  unset "started[$1]"
}

all_alive() {
  local name
  for name in "${!started[@]}"; do
    kill -0 "${started[$name]}" 2>/dev/null && continue
    unset "started[$name]"
    tail -n 20 "$name.log" >&2
    die "$name has stopped"
  done
}

port_is_taken() { [[ -n $(ss -Hltn "sport = :$1") ]]; }

# Prints each listening socket of what this run has started, as "ADDRESS:PORT PROGRAM".
listeners() {
  local pids
  pids=$(printf '%s\n' "${started[@]}" && cat "$HAILER_SERVICES_DIR"/*/pid)
  ss -Hltunp | { grep -E "pid=(${pids//$'\n'/|})," || true; } | awk '{ split($7, name, "\""); print $5, name[2] }'
}

# texts_to NUMBER: what fakesmsc has been given for that number, as a JSON list, with long texts joined up.
texts_to() {
  # shellcheck disable=SC2016 # JavaScript
  node -e '
    const bytes = (coded) => Buffer.from(unescape(coded.replaceAll("+", " ")), "latin1");
    const log = require("fs").readFileSync("fakesmsc.log", "utf8");
    const texts = [], parts = new Map();
    for (const [, to, kind, rest] of log.matchAll(/Got message \d+: <\S+ (\S+) (\S+) (.*)>$/gm)) {
      if (to !== process.argv[1]) continue;
      if (kind === "text") texts.push(rest);
      else if (kind === "data") texts.push(bytes(rest).toString());
      else if (kind === "ucs-2") texts.push(bytes(rest).swap16().toString("utf16le"));
      else {
        const [header, , body] = rest.split(" ");
        const [, , , reference, count, place] = bytes(header);
        const whole = Buffer.concat([place > 1 ? parts.get(reference) : Buffer.alloc(0), bytes(body)]);
        parts.set(reference, whole);
        // fakesmsc does not say how a part is coded. Latin letters in UCS-2 have a zero byte.
        if (place === count) texts.push(whole.includes(0) ? whole.swap16().toString("utf16le") : whole.toString());
      }
    }
    console.log(JSON.stringify(texts));' -- "$1"
}
