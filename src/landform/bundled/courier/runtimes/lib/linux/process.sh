# shellcheck shell=sh
# A service that is one process: a systemd unit named CLASS-ID, or without systemd a detached process group.

unit() { echo "$CLASS-$ID.service"; }

unit_file() { echo "/etc/systemd/system/$(unit)"; }

# create_service QUOTED_WORDS. The launcher needs nothing from runtime/, which another deployment may replace.
# It sets the variables itself, because systemd would refuse a name with a dot, and log its value.
create_service() {
  variables=$(quoted_words "$DIR/envs")
  (umask 077 && cat >"$DIR/launch") <<EOF
#!/bin/sh
set -- $variables
# What sh cannot export, a name with a dot or a dash, is left to env.
for courier_variable; do
  shift
  case \${courier_variable%%=*} in
  *[.-]*) set -- "\$@" "\$courier_variable" ;;
  *) export "\$courier_variable" ;;
  esac
done
cd $DIR && exec '$(command -v env)' -- "\$@" $1
EOF
  has_systemd || return 0
  as_root tee "$(unit_file)" >/dev/null <<EOF
[Unit]
Description=courier release $ID ($CLASS)
Wants=network-online.target
After=network-online.target

[Service]
User=$(id -un)
$([ "$(id -u)" = 0 ] || echo AmbientCapabilities=CAP_NET_BIND_SERVICE)
ExecStart=/bin/sh $DIR/launch
SuccessExitStatus=143
Restart=on-failure
RestartSec=10

[Install]
WantedBy=multi-user.target
EOF
  as_root systemctl daemon-reload
}

# Prints when a live process began, which tells it from a later one with the same pid. A zombie is not live.
birth_of() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }'; }

is_running() {
  if has_systemd; then
    as_root systemctl --quiet is-active "$(unit)" # other users can ask only where D-Bus runs
  else
    [ -s "$DIR/pid" ] && read -r pid birth <"$DIR/pid" && [ -n "$birth" ] && [ "$(birth_of "$pid")" = "$birth" ]
  fi
}

is_created() {
  if has_systemd; then [ -e "$(unit_file)" ]; else [ -f "$DIR/launch" ]; fi
}

stage_log() {
  if has_systemd; then as_root journalctl --no-pager -o cat -n 15 -u "$(unit)"; else tail -n 15 "$DIR/service.log"; fi || true
}

# A unit is enabled only while it should run, so a reboot does not start two releases.
start_service() {
  if has_systemd; then
    as_root systemctl --quiet enable "$(unit)"
    as_root systemctl start "$(unit)"
  else
    setsid /bin/sh "$DIR/launch" </dev/null >>"$DIR/service.log" 2>&1 &
    echo "$! $(birth_of $!)" >"$DIR/pid"
    warn "there is no systemd, so nothing restarts the service after a crash or a reboot"
  fi
}

# Prints the inode of each listening TCP socket and each unconnected UDP socket on a port.
sockets_on() {
  cat /proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6 2>/dev/null |
    awk -v port="$(printf :%04X "$1")" '$2 ~ port "$" && $3 ~ /:0000$/ && $4 ~ /0A|07/ { print $10 }'
}

# A socket that was there before the start is another program's.
is_open() {
  for socket in $(sockets_on "$1"); do
    case " $foreign_sockets " in *" $socket "*) ;; *) return 0 ;; esac
  done
  return 1
}

# start_and_watch PORT...: with no port to wait for, the service must outlive a few seconds.
# One that is running already must have its ports open too.
start_and_watch() {
  foreign_sockets=
  if ! is_running; then
    foreign_sockets=$(for port in "$@"; do sockets_on "$port"; done | tr '\n' ' ')
    start_service
    [ $# -gt 0 ] || sleep 3
  fi
  await_ports "$@"
}

stage_stop() {
  if has_systemd; then
    # The original provider linked its units in, and `disable` would delete such a link, leaving nothing to go back to.
    if [ -L "$(unit_file)" ] && is_created; then as_root cp --remove-destination "$(readlink -f "$(unit_file)")" "$(unit_file)"; fi
    ! is_created || as_root systemctl --quiet disable --now "$(unit)"
  elif is_running; then
    end_group TERM 150 || end_group KILL 50 || fail "the process $pid does not end"
    kill -s KILL -- "-$pid" 2>/dev/null || true # children that outlived it
  fi
}

# end_group SIGNAL TENTHS_TO_WAIT
end_group() {
  kill -s "$1" -- "-$pid" 2>/dev/null || true
  for _ in $(seq "$2"); do
    is_running || return 0
    sleep 0.1
  done
  return 1
}

stage_state() {
  if is_running; then report running; elif is_created; then report stopped; else report missing; fi
}

stage_cleanup() {
  stage_stop
  if has_systemd; then
    as_root rm -f "$(unit_file)"
    as_root systemctl daemon-reload
    as_root systemctl reset-failed "$(unit)" 2>/dev/null || true
  fi
  rm -rf "$DIR" 2>/dev/null || as_root rm -rf "$DIR"
}
