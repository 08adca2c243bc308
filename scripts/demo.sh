#!/bin/sh
# Plays the README's story in a throwaway copy of examples/shop, and then guards an archive.
# It fails if any command gets the wrong answer.
#
# Usage: scripts/demo.sh PROGRAM
set -eu

program=$(realpath "${1:?usage: scripts/demo.sh PROGRAM}")
project=$(realpath "$(dirname "$0")/..")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM

cp -R "$project/examples/shop" "$project/testdata/sandbox" "$project/configs/policy.yaml" "$work"
chmod -R u+w "$work"
export XDG_STATE_HOME="$work/state" XDG_CONFIG_HOME="$work/config"

bold='' red='' green='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ] && [ "${TERM:-dumb}" != dumb ]; then
	bold=$(printf '\033[1m') red=$(printf '\033[31m') green=$(printf '\033[32m') plain=$(printf '\033[0m')
fi

sandboxfs() { timeout -k 5 60 "$program" "$@" </dev/null; }
heading() { printf '\n%s# %s%s\n' "$bold" "$1" "$plain"; }
indent() { sed 's/^/    /'; }

fail() {
	echo "demo: $1" >&2
	exit 1
}

# attempt runs a shell command in a session of its own, and sets status and output.
attempt() {
	status=0
	output=$(sandboxfs run -q --policy "$policy" -- sh -c "$1" 2>&1) || status=$?
	case $status in
	124 | 137) fail "'$1' timed out" ;;
	125) fail "the sandbox could not start: $output" ;;
	esac
	case $status:$output in
	0:*"policy denied"*) verdict='partly refused' colour=$red ;;
	0:*) verdict=allowed colour=$green ;;
	*"policy denied"*) verdict=refused colour=$red ;;
	*) verdict=failed colour=$red ;;
	esac
	printf '%s%s%s  $ %s\n' "$colour" "$verdict" "$plain" "$1"
	[ -z "$output" ] || printf '%s\n' "$output" | indent
}

# expect takes allowed or refused, and a shell command.
expect() {
	attempt "$2"
	[ "$verdict" = "$1" ] || fail "'$2' should have been $1, but its result was: $verdict"
}

# show runs sandboxfs itself, outside the sandbox.
show() {
	printf '$ sandboxfs %s\n' "$*"
	output=$(sandboxfs "$@")
	printf '%s\n' "$output" | indent
}

echo "A shell plays the agent. Each of its commands runs as: sandboxfs run -- sh -c COMMAND"

heading "Part 1: a code project, examples/shop, with this policy"
cd "$work/shop"
policy=default
indent <.sandboxfs.yaml

heading "The agent changes the code, and tries to remove the test that now fails"
expect refused 'sed -i s/0.2/0.25/ src/tax.js; rm tests/tax.test.js'

heading "Review, and undo"
show diff
case $output in
*'+export const rate = 0.25'*) ;;
*) fail "the diff lacks the change" ;;
esac
show undo
diff -r "$project/examples/shop" . || fail "the project is not as it was"

heading "Part 2: an archive, testdata/sandbox, with this policy"
cd "$work/sandbox"
policy=../policy.yaml
indent <../policy.yaml

heading "originals/ can be read and copied, but not changed"
expect allowed 'cat originals/a.csv'
expect allowed 'grep -r west originals'
expect refused 'rm originals/a.csv'
expect refused 'sed -i s/120/999/ originals/a.csv'
expect allowed 'cp originals/a.csv draft.csv && sed -i s/120/999/ draft.csv'

heading ".index.json can be edited, but not removed"
expect allowed 'sed -i s,originals/a,draft, .index.json && cat .index.json'
expect refused 'rm .index.json'

heading "What is in inbox/ can be put away, but not edited there"
expect refused 'echo done >> inbox/memo.txt'
expect allowed 'mv inbox/memo.txt filed/'

heading "Ask before trying"
show inspect --policy ../policy.yaml .index.json

heading "The log has each change and each refusal"
expect refused 'cp originals/a.csv old.csv && mv old.csv originals/'
show log
case $output in
*allow*old.csv*deny*old.csv*) ;;
*) fail "the log lacks the change or the refusal" ;;
esac

same() { [ "$(cksum <"$project/testdata/sandbox/$1")" = "$(cksum <"$2")" ]; }
same originals/a.csv originals/a.csv || fail "originals/a.csv was changed"
same inbox/memo.txt filed/memo.txt || fail "the memo did not reach filed/ unchanged"
[ ! -e originals/old.csv ] || fail "a file was put in originals/"
grep -q draft .index.json || fail "the edit of .index.json was lost"
grep -q 999 draft.csv || fail "the edit of draft.csv was lost"

printf '\nEvery command got the expected answer, and originals/ is unchanged.\n'
