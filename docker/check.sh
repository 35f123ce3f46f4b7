#!/bin/sh
# Build the image, then run backends, every model and compare inside it on a mounted folder.
# BUILDER: docker or buildah (default: Docker if its engine answers). BASE: another base image. TAG: the name.
# It fails if an engine is missing or disagrees, if a kernel has to be compiled, or if the user is root.
#
# Debian's buildah needs no daemon. If no base image can be pulled either, make one. As root:
#   export STORAGE_DRIVER=vfs BUILDAH_ISOLATION=chroot
#   debootstrap --variant=minbase bookworm /tmp/bookworm
#   container=$(buildah from scratch)
#   buildah add "$container" /tmp/bookworm /
#   buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
#   buildah commit --rm "$container" localhost/bookworm-base
#   BUILDER=buildah BASE=localhost/bookworm-base sh docker/check.sh
# If your network has its own certificate authority, add its bundle to that base and set PIP_CERT there.
set -eu
cd "$(dirname "$0")/.."
tag=${TAG:-algestim}
builder=${BUILDER:-$(docker info >/dev/null 2>&1 && echo docker || echo buildah)}

"$builder" build --file docker/Dockerfile --tag "$tag" ${BASE:+--build-arg "BASE=$BASE"} .

data=$(mktemp -d)
container=
trap 'rm -rf "$data"; [ -z "$container" ] || buildah rm "$container" >/dev/null' EXIT
trap 'exit 130' INT TERM
cp examples/*.csv examples/system.txt "$data"
chmod -R a+rwX "$data"

if [ "$builder" = buildah ]; then
    container=$(buildah from --pull-never "$tag")
    # `buildah run` keeps the image's user and folder but ignores its entry point, so read that from it.
    entry=$(buildah inspect --format '{{index .OCIv1.Config.Entrypoint 0}}' "$container")
    user=$(buildah run "$container" id -u)
    inside() { buildah run --volume "$data:/data" "$container" -- "$entry" "$@"; }
else
    user=$("$builder" run --rm --entrypoint id "$tag" -u)
    inside() { "$builder" run --rm --volume "$data:/data" "$tag" "$@"; }
fi

fail() { echo "The image fails its check: $1" >&2; exit 1; }
algestim() {
    echo "+ algestim $*"
    inside "$@" 2>"$data/notices" || { cat "$data/notices" >&2; fail "algestim $1 failed"; }
    ! grep "compiles the kernels" "$data/notices" || fail "a kernel was not compiled in advance"
}

[ "$user" != 0 ] || fail "it runs as root"
engines=native,phcpack,phcpy,macaulay2,bertini
algestim backends
. ./examples/every_model.sh
# compare ends with status 1 unless every engine that it names runs and agrees.
algestim compare system.txt --backends $engines --html report.html
algestim compare cauchy-location cauchy.csv --backends $engines
[ -s "$data/report.html" ] || fail "nothing was written to the mounted folder"
echo "The image $tag works."
