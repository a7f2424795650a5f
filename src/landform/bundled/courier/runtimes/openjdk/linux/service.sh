#!/bin/sh
# Runs a JAR. The command holds its arguments.
set -eu
CLASS=openjdk
LIB=$(dirname "$0")/../../lib/linux
. "$LIB/common.sh"
. "$LIB/download.sh"
. "$LIB/process.sh"

stage_setup() {
  need_java
  [ "${COURIER_DEPENDENT:-}" != true ] || return 0
  arguments=$(quoted_words "$DIR/command")
  download_artifact "$DIR/target.jar"
  create_service "'$(command -v java)' -jar $DIR/target.jar$arguments"
}

stage_start() {
  # shellcheck disable=SC2046 # one port per word
  start_and_watch $(cat "$DIR/ports")
}

main "$@"
