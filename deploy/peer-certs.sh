#!/bin/sh
# Usage: peer-certs.sh DIR HOST...
# Makes what nodes need for mutual TLS: DIR/ca.pem, and HOST.pem and HOST-key.pem for each host.
# The authority's key is not kept. If DIR has a ca.pem, nothing changes.
set -eu
dir=$1
shift
[ ! -e "$dir/ca.pem" ] || exit 0
umask 077
mkdir -p "$dir"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

new_certificate() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 "$@"; }

new_certificate -subj /CN=txdb-peers -keyout "$work/ca-key.pem" -out "$work/ca.pem"
for host; do
	case $host in
	*[!0-9.]*) name=DNS:$host ;;
	*) name=IP:$host ;;
	esac
	new_certificate -subj "/CN=$host" -CA "$work/ca.pem" -CAkey "$work/ca-key.pem" \
		-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth -addext "subjectAltName=$name" \
		-keyout "$dir/$host-key.pem" -out "$dir/$host.pem"
done
cp "$work/ca.pem" "$dir/ca.pem" # last, so that an interrupted run is repeated
