#!/bin/sh
# Usage, as root: make.sh SANDBOXFS ARCHIVE
#
# Packs a root and its state directory as a release of sandboxfs leaves them, for the tests of later releases.
# The session commits, removes, renames and is refused once, and the person edits a file in the middle of it.
set -eu
if [ "${1:-}" != --unshared ]; then
	exec unshare --mount sh "$0" --unshared "$(realpath "$1")" "$(realpath "$2")"
fi
program=$2 archive=$3
mount -t tmpfs tmpfs /srv
mkdir -p /srv/home /srv/root/src
export HOME=/srv/home GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_NAME=Test GIT_COMMITTER_NAME=Test EMAIL=test@example.com
unset XDG_STATE_HOME XDG_CONFIG_HOME
cd /srv/root
for file in edited shared src/a; do echo first >$file; done
git init -q -b main --template=
git add .
git commit -qm first
echo precious >untracked
echo A=1 >.env
"$program" run -q --session released -- sh -c '
	echo agent >> edited; git commit -qam agent; rm untracked; mv src lib; cat .env
	echo agent >> shared; : > ready; until [ -e go ]; do sleep .05; done; chmod +x shared; rm ready' &
until [ -e ready ]; do sleep .05; done
sleep .3
echo person >>shared
: >go
wait
cd /srv
state=home/.local/state/sandboxfs
tar --format=pax --sort=name --owner=0 --group=0 --numeric-owner -czf "$archive" root $state/sessions $state/history $state/signing.pub
