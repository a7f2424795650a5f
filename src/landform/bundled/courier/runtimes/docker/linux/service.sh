#!/bin/sh
# Runs an image as the container ID, with Docker or Podman.
set -eu
LIB=$(dirname "$0")/../../lib/linux
. "$LIB/common.sh"

NEWLINE='
'
if has podman && ! has docker; then ENGINE=podman; else ENGINE=docker; fi

engine() {
  if [ "$ENGINE" = docker ] && [ -w /var/run/docker.sock ]; then docker "$@"; else as_root "$ENGINE" "$@"; fi
}

registry() {
  case ${URI%%/*} in
  "$URI") echo docker.io ;;
  *.* | *:* | localhost) echo "${URI%%/*}" ;;
  *) echo docker.io ;;
  esac
}

# The login lives in a directory of its own, and goes with it.
pull() (
  tls=
  if [ "$ENGINE" = podman ] && [ -e "$DIR/insecure" ]; then tls=--tls-verify=false; fi
  if [ -z "$SECRET" ]; then
    engine pull --quiet $tls -- "$1"
    return
  fi
  config=$(mktemp -d)
  trap 'rm -rf "$config" 2>/dev/null || as_root rm -rf "$config"' EXIT
  trap 'exit 143' TERM
  if [ "$ENGINE" = docker ]; then before=--config=$config after=; else before='' after=--authfile=$config/config.json; fi
  if [ "$AUTHN" = bearer ] && [ -z "$LOGIN" ]; then
    printf '{"auths":{"%s":{"registrytoken":"%s"}}}' "$(registry | sed 's|^docker.io$|https://index.docker.io/v1/|')" \
      "$(printf %s "$SECRET" | sed 's/[\\"]/\\&/g')" >"$config/config.json"
  elif [ -n "$LOGIN" ]; then
    printf %s "$SECRET" |
      engine ${before:+"$before"} login ${after:+"$after"} $tls --username "$LOGIN" --password-stdin "$(registry)"
  else
    echo '{}' >"$config/config.json"
  fi
  engine ${before:+"$before"} pull ${after:+"$after"} $tls --quiet -- "$1"
)

# Values go by a private file, out of sight of ps, except those of several lines, which such a file cannot hold.
create() {
  variables=$(quoted_words "$DIR/envs")
  arguments=$(quoted_words "$DIR/command")
  image=$1
  eval "set -- $variables"
  (umask 077 && : >"$DIR/env-file")
  for variable; do
    shift
    case $variable in
    *"$NEWLINE"*) set -- "$@" --env "$variable" ;;
    *) printf '%s\n' "$variable" >>"$DIR/env-file" ;;
    esac
  done
  while read -r port; do set -- "$@" --publish "$port:$port"; done <"$DIR/ports"
  while IFS= read -r volume; do set -- "$@" --volume "$volume"; done <"$DIR/volumes"
  set -- "$@" -- "$image"
  eval "set -- \"\$@\" $arguments"
  engine create --name "$ID" --restart always --env-file "$DIR/env-file" "$@"
  rm "$DIR/env-file"
}

# Fails if the engine does not answer, which must not be taken for a missing container.
exists() {
  names=$(engine ps --all --filter "name=$ID" --format '{{.Names}}') || exit 1
  printf '%s\n' "$names" | grep -qx "$ID"
}

inspect() { engine container inspect --format "$1" "$ID"; }

stage_setup() {
  if ! has "$ENGINE"; then
    install_package docker.io docker docker docker
    has docker || ENGINE=podman
    if has_systemd && [ "$ENGINE" = docker ]; then as_root systemctl enable --now docker; fi
  fi
  [ "${COURIER_DEPENDENT:-}" != true ] || return 0
  image=$URI
  [ -z "$DIGEST" ] || image=${URI%@*}@$DIGEST
  pull "$image"
  exists || create "$image"
}

# A Docker daemon that starts up also starts the stopped containers whose policy is "always". Podman has no daemon.
set_restart_policy() { [ "$ENGINE" != docker ] || engine update --restart "$1" "$ID" >/dev/null; }

stage_start() {
  set_restart_policy always
  engine start "$ID" >/dev/null
  started="running $(inspect '{{.RestartCount}} {{.State.StartedAt}}')"
  sleep 3
  while is_running && [ "$(health)" = starting ]; do sleep 1; done
  if ! is_running || [ "$(health)" = unhealthy ]; then
    fail_with_log "the container ended or was unhealthy soon after it was started"
  fi
  pid=$(inspect '{{.State.Pid}}')
  # shellcheck disable=SC2046 # one port per word
  await_ports $(cat "$DIR/ports")
}

# The engine restarts a container that dies, so one that is up must also have had no restart.
is_running() { [ "$(inspect '{{.State.Status}} {{.RestartCount}} {{.State.StartedAt}}')" = "$started" ]; }

# The engine's proxy listens on a published port whatever the container does, so this reads the container's own
# sockets. One on a loopback address there cannot be reached through the published port.
is_open() {
  if [ -r "/proc/$pid/net/tcp" ]; then reader=; else reader=as_root; fi
  $reader cat "/proc/$pid/net/tcp" "/proc/$pid/net/tcp6" 2>/dev/null | awk -v port="$(printf :%04X "$1")" '
    $2 ~ port "$" && $4 == "0A" && $2 !~ /^(0+FFFF0000)?......7F:|^0+01000000:/ { found = 1 }
    END { exit !found }'
}

stage_log() { engine logs --tail 15 "$ID" || true; }

health() { inspect '{{if .State.Health}}{{.State.Health.Status}}{{end}}' 2>/dev/null; }

stage_stop() {
  exists || return 0
  set_restart_policy no
  engine stop "$ID" >/dev/null
}

stage_state() {
  exists || report missing
  status=$(inspect '{{.State.Status}}')
  if [ "$status" = running ]; then report running; else report stopped; fi
}

stage_cleanup() {
  if has "$ENGINE" && exists; then
    engine stop "$ID" >/dev/null
    engine rm --force --volumes "$ID" >/dev/null
  fi
  rm -rf "$DIR" 2>/dev/null || as_root rm -rf "$DIR"
}

main "$@"
