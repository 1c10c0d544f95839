#!/usr/bin/env bash
# What the scripts beside this one share. They source it.
# shellcheck disable=SC2034

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# Docker's programs and images, and the node image's archive.
store=${OFFLINE_STORE:-/var/cache/lifecycle-offline}

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

((EUID == 0)) || fail "run this as root"

export ENGINE=${ENGINE:-docker}
case $ENGINE in
docker | docker-containerd) client=docker ;;
podman) client=podman ;;
*) fail "ENGINE is '$ENGINE'; choose docker, docker-containerd or podman" ;;
esac

# The host's own list of mirrors, which behind an air gap is the only one that answers.
debian_sources=${DEBIAN_SOURCES:-/etc/apt/sources.list.d/debian.sources}
[[ -f $debian_sources ]] || debian_sources=/etc/apt/sources.list
