# shellcheck shell=sh disable=SC2154
# What courier does on a Unix host besides copying files. It arrives on standard input, between the call_* variables
# and one do_* call, so no secret is an argument of the login shell. Lines that begin "::courier::" are answers.
base=/var/local/courier
release=$base/artifact/${call_release:-}
tree=$base/trees/${call_tree:-}

say() { printf '\n::courier:: %s\n' "$*"; }

has() { command -v "$1" >/dev/null; }

remove() { rm -rf "$1" 2>/dev/null || sudo -n rm -rf "$1"; }

lock() { ! has flock || flock "$1" 9; }

make_base() {
  for directory in "$base" "$base/artifact" "$base/trees"; do
    (umask 022 && mkdir -p "$directory" 2>/dev/null) && [ -w "$directory" ] && continue
    sudo -n install -d -m 755 -o "$(id -u)" -g "$(id -g)" "$directory" || exit
  done
}

is_current() { [ "$(cat "$base/runtime/.tree" 2>/dev/null)" = "$call_tree" ]; }

# Makes runtime/ a copy of the tree, and holds a shared lock so that no other deployment replaces it meanwhile.
use_tree() {
  exec 9<"$base"
  until lock -s && is_current; do
    [ -d "$tree" ] || return 1
    lock -x || exit
    is_current && continue
    make_base
    remove "$base/runtime" && cp -Rp "$tree" "$base/runtime" && echo "$call_tree" >"$base/runtime/.tree" || exit
  done
}

do_prepare() {
  make_base
  mkdir -m 755 "$release" || { [ -d "$release" ] && say exists; }
}

do_keep_tree() {
  exec 9<"$base" && lock -x
  if [ -d "$tree" ]; then remove "$base/trees/$call_uploaded"; else mv "$base/trees/$call_uploaded" "$tree"; fi
}

do_script() {
  if [ ! -d "$release" ]; then
    say absent
    # The service may have outlived its directory.
    [ "$call_stage" = cleanup ] && [ -d "$tree" ] || return 0
  fi
  use_tree || {
    make_base
    say no-tree
    return
  }
  place=$base/runtime/$call_place
  eval "set -- $call_arguments" # quoted by courier
  set -- "$place/service.sh" "$call_stage" "$call_release" "$@"
  if [ -z "${call_secret+set}" ]; then
    "$@" </dev/null
  elif [ -f "$place/options-v2" ]; then
    printf %s "$call_secret" | "$@" -
  else
    "$@" "$call_secret" </dev/null
  fi 9<&-
}

do_remove() { remove "$base/artifact/${call_release:?}"; }

do_address() { [ ! -d "$release" ] || say "address $(cat "$release/address" 2>/dev/null)"; }

do_releases() {
  say "releases $(cd "$base/artifact" 2>/dev/null && grep -Flsx -- "$call_deployment" ./*/deployment-id | cut -d/ -f2 | tr '\n' /)"
}

# The ports of listening TCP sockets and unconnected UDP sockets, in hexadecimal.
do_ports() {
  [ -r /proc/net/tcp ] || return 0
  say "ports $(cat /proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6 2>/dev/null |
    awk '$3 ~ /:0000$/ && $4 ~ /0A|07/ { sub(/.*:/, "", $2); printf "%s ", $2 }')"
}

# BusyBox's wget, which has no --version, cannot be kept from following a redirect.
do_require_http_client() {
  has curl || wget --no-config --version >/dev/null 2>&1 ||
    { echo "the health check needs curl or GNU wget on the host" >&2 && exit 1; }
}

# The URL is percent-encoded, and goes by a pipe because it may hold a token. The host's own settings are not read.
do_request() {
  if has curl; then
    printed=$(printf 'url = "%s"\n' "$call_url" | curl -q --config - --noproxy '*' --globoff --silent --show-error \
      --max-time "$call_seconds" --output /dev/null --dump-header - 2>&1)
  else
    printed=$(printf '%s\n' "$call_url" | wget --no-config --input-file=- --no-proxy --max-redirect=0 --tries=1 \
      --timeout="$call_seconds" --no-verbose --server-response --output-document=/dev/null 2>&1)
  fi
  status=$(printf '%s\n' "$printed" | sed -n 's|^ *HTTP/[0-9.]* \([2-5][0-9][0-9]\).*|\1|p' | head -n 1)
  if [ -n "$status" ]; then say "status $status"; else say "error $(printf '%s\n' "$printed" | head -n 1)"; fi
}

# Some of the group may run as root.
do_kill() {
  # shellcheck disable=SC2016 # for the inner shell
  ending='for signal in TERM 0 0 0 0 KILL; do kill -s $signal -- "-$0" || break; sleep 0.2; done'
  sudo -n sh -c "$ending" "$call_group" || sh -c "$ending" "$call_group"
}

# sshd makes each command the leader of a new process group.
say "group $$"
