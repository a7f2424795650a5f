#!/bin/sh
# Serves a WAR at / from a private CATALINA_BASE, artifact/ID/tomcat.
set -eu
CLASS=tomcat
LIB=$(dirname "$0")/../../lib/linux
. "$LIB/common.sh"
. "$LIB/download.sh"
. "$LIB/process.sh"

TOMCAT_URL=https://archive.apache.org/dist/tomcat/tomcat-10/v10.1.16/bin/apache-tomcat-10.1.16.tar.gz
TOMCAT_DIGEST=sha512:d469d0c68cf5e321bbc264c3148d28899e320942f34636e0aff3d79fc43e8472cd0420d0d3df5ef6ece4be4810a3f8fd518f605c5a9c13cac4e8f96f5f138e92

ports() { grep . "$DIR/ports" || echo 8080; }

# Sets `home` to an installed Tomcat, or else to a private copy.
find_tomcat() {
  for home in "${CATALINA_HOME:-}" /usr/share/tomcat10 /usr/share/tomcat11 /opt/tomcat /usr/local/tomcat; do
    if [ -n "$home" ] && [ -x "$home/bin/catalina.sh" ]; then return; fi
  done
  home=$DIR/tomcat-home
  download "$TOMCAT_URL" "$DIR/tomcat.tar.gz" "$TOMCAT_DIGEST"
  mkdir -p "$home"
  tar -xzf "$DIR/tomcat.tar.gz" -C "$home" --strip-components=1
  rm -rf "$DIR/tomcat.tar.gz" "$home/webapps"
}

configure() {
  for defaults in "$home/conf" "$home/etc" "$home/skel/conf"; do [ ! -r "$defaults/web.xml" ] || break; done
  cp "$defaults/web.xml" "$defaults/catalina.properties" "$1"
  cp "$LIB/../tomcat/logging.properties" "$1"
  for port in $(ports); do sed "s/@PORT@/$port/" "$LIB/../tomcat/connector.xml"; done >"$1/connectors.part"
  sed -e "/@CONNECTORS@/{r $1/connectors.part" -e 'd;}' "$LIB/../tomcat/server.xml" >"$1/server.xml"
  rm "$1/connectors.part"
}

stage_setup() {
  need_java
  [ "${COURIER_DEPENDENT:-}" != true ] || return 0
  find_tomcat
  base=$DIR/tomcat
  mkdir -p "$base/conf" "$base/logs" "$base/temp" "$base/webapps"
  configure "$base/conf"
  download_artifact "$base/webapps/ROOT.war"
  create_service "CATALINA_HOME='$home' CATALINA_BASE=$base '$home/bin/catalina.sh' run"
}

stage_start() {
  failures=$DIR/tomcat/logs/deployment-failures.log
  is_running || rm -f "$failures"
  # shellcheck disable=SC2046 # one port per word
  start_and_watch $(ports)
  # Tomcat outlives a WAR that it cannot deploy, and would answer 404 to everything.
  if [ -s "$failures" ]; then
    grep -v '^[[:space:]]' "$failures" >&2
    stage_stop
    fail "Tomcat could not deploy the WAR"
  fi
}

main "$@"
