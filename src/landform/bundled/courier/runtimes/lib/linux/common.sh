# shellcheck shell=sh
# What every class needs. A class defines a function stage_NAME for each stage that `main` lists.

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# courier shows such a line to the user.
warn() { printf 'courier-warning: %s\n' "$*"; }

has() { command -v "$1" >/dev/null 2>&1; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

has_systemd() { [ -d /run/systemd/system ]; }

# install_package APT_NAME DNF_NAME ZYPPER_NAME APK_NAME
install_package() {
  if has apt-get; then
    as_root apt-get -qq update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 install "$1"
  elif has dnf; then
    as_root dnf -q -y install "$2"
  elif has yum; then
    as_root yum -q -y install "$2"
  elif has zypper; then
    as_root zypper --non-interactive install "$3"
  elif has apk; then
    as_root apk add "$4"
  else
    fail "no known package manager can install $1: install it first"
  fi
}

need_java() { has java || install_package default-jre-headless java-headless java-headless java-jre-headless; }

# Prints the file's words, each in single quotes, so that the shell takes them literally.
quoted_words() { awk -f "$LIB/words.awk" "$1"; }

# report running|stopped|missing
report() {
  echo "$1"
  case $1 in running) exit 0 ;; stopped) exit 3 ;; *) exit 4 ;; esac
}

# await_ports PORT...: fails if the service ends, or if a port is still closed after WAIT seconds.
# The class defines is_running and `is_open PORT`.
await_ports() {
  deadline=$(($(date +%s) + WAIT))
  while :; do
    closed=
    for port in "$@"; do is_open "$port" || closed="$closed $port"; done
    is_running || fail_with_log "the service ended soon after it was started"
    [ -n "$closed" ] || return 0
    [ "$(date +%s)" -le "$deadline" ] || fail_with_log "the service runs, but after $WAIT s it does not listen on port$closed"
    sleep 0.2
  done
}

fail_with_log() {
  stage_log >&2
  fail "$@"
}

# shellcheck disable=SC2034 # the classes read these
main() {
  stage=${1:-} ID=${2:-} URI=${3:-} DIGEST=${4:-} AUTHN=${5:-} LOGIN=${6:-} SECRET=${7:-}
  case $ID in '' | *[!A-Za-z0-9_-]*) fail "usage: service.sh setup|start|stop|state|log|cleanup ID" ;; esac
  DIR=/var/local/courier/artifact/$ID
  [ "$SECRET" != - ] || SECRET=$(cat)
  case $stage in
  start) WAIT=${3:-60} && stage_start ;;
  setup | stop | state | log | cleanup) "stage_$stage" ;;
  *) fail "there is no stage \"$stage\"" ;;
  esac
}
