#!/usr/bin/env bash
# Builds CONTEXT/Dockerfile with no engine and no registry, on a stand-in base made of the Node on PATH.
#   build-image.sh CONTEXT WORK TAG     writes WORK/TAG.tar (localhost/crdshift:TAG) and WORK/pause.tar
# Needs root, and Debian's buildah and busybox-static.
set -euo pipefail
context=$(realpath "$1") work=$(realpath -m "$2") archive=$3.tar tag=localhost/crdshift:$3
if [ -z "${INSIDE:-}" ]; then # fill an npm cache, then carry on with no network at all
  mkdir -p "$work/lock" && cp "$context"/{package.json,package-lock.json,.npmrc} "$work/lock"
  (cd "$work/lock" && npm ci --ignore-scripts --no-audit --prefer-offline --cache "$work/npm-cache" >/dev/null)
  INSIDE=1 exec unshare --net --mount "$0" "$context" "$work" "$3"
fi
export BUILDAH_ISOLATION=chroot
b() { buildah --root "$work/storage" --runroot "$work/run" --storage-driver "${DRIVER:-vfs}" "$@"; }

if ! b inspect --type image localhost/node-standin >/dev/null 2>&1; then
  root=$work/base/root node=$(realpath "$(command -v node)")
  mkdir -p "$root"/{bin,etc,root,tmp,lib64,usr/bin,usr/lib/x86_64-linux-gnu,usr/local/{bin,lib/node_modules}}
  chmod 1777 "$root/tmp"
  cp "$node" "$root/usr/local/bin/node"
  ldd "$node" | awk '$2 == "=>" {print $3}' | xargs cp -L -t "$root/usr/lib/x86_64-linux-gnu"
  cp -L /lib64/ld-linux-x86-64.so.2 "$root/lib64"
  cp -r "$(dirname "$node")/../lib/node_modules/npm" "$root/usr/local/lib/node_modules"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  cp /bin/busybox "$root/bin" && for a in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$a"; done
  ln -s /bin/env "$root/usr/bin/env"
  printf 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/tmp:/bin/sh\n' > "$root/etc/passwd"
  printf 'root:x:0:\nnode:x:1000:\n' > "$root/etc/group"
  printf 'FROM scratch\nCOPY root /\nENV PATH=/usr/local/bin:/bin NPM_CONFIG_OFFLINE=true NPM_CONFIG_AUDIT=false\n' > "$work/base/Dockerfile"
  b bud -q --pull-never -t localhost/node-standin "$work/base"
  printf 'FROM scratch\nCOPY root/bin/busybox /busybox\nUSER 65535\nENTRYPOINT ["/busybox","sh","-c","trap exit TERM; /busybox sleep 999999 & wait"]\n' > "$work/base/Pause"
  b bud -q --pull-never -f "$work/base/Pause" -t localhost/pause:test "$work/base"
  b push -q localhost/pause:test "docker-archive:$work/pause.tar:localhost/pause:test"
  echo "stand-in base: ${SECONDS}s"
fi
SECONDS=0
b bud --pull-never --volume "$work/npm-cache:/root/.npm" -t "$tag" \
  --build-arg BUILD_IMAGE=localhost/node-standin --build-arg RUNTIME_IMAGE=localhost/node-standin "$context"
echo "build: ${SECONDS}s"
rm -f "$work/$archive" && b push -q "$tag" "docker-archive:$work/$archive:$tag"
