package main

// step is a script that is run in the tree. One with no name is not timed.
type step struct {
	name, script string
	// waitForExpiry delays the step by two seconds, so that one-second caches have expired.
	waitForExpiry bool
}

// workload is a series of steps in one session. A timed step's output must be the same on every filesystem.
type workload struct {
	steps []step
	// program, if set, must be installed. setUp runs in the bare tree once, before the first round.
	program, setUp string
	// before and after run in the bare tree around each session.
	before, after string
	// isProject marks the work of a real project, which is not run on the other mounts.
	isProject bool
}

const (
	find = `find src -printf '%s\n' | wc -l`
	grep = `grep -r 'func Open' src | wc -l`
	git  = `git status --porcelain`
	// makeOld gives history 10,000 files that were there before the session.
	makeOld = `mkdir old; git ls-files src | head -n 10000 | tar cT - | tar xC old`
	edit    = `find old -type f -exec sh -c 'for f; do echo edited >> "$f"; done' sh {} +`
	// largeFile writes 1 GiB, and reads it back.
	largeFile = `dd if=/dev/zero of=large bs=1M count=1024 status=none; dd if=large of=/dev/null bs=1M status=none`
	install   = `cd app; npm ci --offline --no-audit --no-fund --loglevel=error > /dev/null`
	imports   = `cd app; node --input-type=module -e 'import "date-fns"; import "lodash-es"; import "rxjs"; import "core-js"'`
	tsc       = `cd app; node_modules/.bin/tsc --noCheck --target es2022 --module nodenext --outDir dist node_modules/rxjs/src/index.ts`
	goBuild   = `GOROOT=$PWD GOCACHE=$TMPDIR/cache "$REAL_GOROOT/bin/go" build text/template`
)

// makeTree is Go's own source under git, laid out so that it also serves as GOROOT.
const makeTree = `mkdir tree inputs; cd tree; cp -rL "$REAL_GOROOT/src" "$REAL_GOROOT/VERSION" "$REAL_GOROOT/go.env" .; chmod -R u+w .
	ln -s "$REAL_GOROOT/pkg" pkg; tar cf ../inputs/src.tar src; printf '%s\n' node_modules /app/dist /crate/target > .gitignore
	git init -q; git add -A; git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm tree`

// makeApp makes a Node project with 20 test files, and fills npm's cache.
const makeApp = `test -d app && exit; mkdir -p app/test; cd app; echo '{"type": "module"}' > package.json
	NODE_EXTRA_CA_CERTS=$REGISTRY_CERTIFICATES npm install --no-audit --no-fund --loglevel=error --ignore-scripts --save-exact \
		date-fns@4.1.0 lodash-es@4.17.21 rxjs@7.8.2 core-js@3.45.1 typescript@5.9.2 vitest@3.2.4
	for i in $(seq 20); do
		echo "import {expect, test} from 'vitest'; import sum from 'lodash-es/sum.js'; test('sum', () => expect(sum([$i, 0])).toBe($i))" > test/$i.test.js
	done`

// makeCrate makes a Cargo workspace of ten libraries, with no dependency from outside.
const makeCrate = `mkdir crate; cd crate; printf '[workspace]\nresolver = "2"\nmembers = ["part*"]\n' > Cargo.toml
	for i in $(seq 10); do
		mkdir -p part$i/src; printf '[package]\nname = "part%d"\nversion = "0.1.0"\nedition = "2021"\n' $i > part$i/Cargo.toml
		for n in $(seq 40); do
			echo "#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)] pub struct S$n(pub String, pub u32);"
			echo "pub fn show$n(all: &[S$n]) -> String { format!(\"{:?}\", all.iter().filter(|s| s.1 > $n).max()) }"
		done > part$i/src/lib.rs
	done; cargo generate-lockfile --quiet --offline`

var workloads = []workload{
	{
		steps:     []step{{name: "npm ci", script: install}},
		isProject: true, program: "npm", setUp: makeApp, before: "rm -rf app/node_modules", after: install,
	},
	{
		steps:     []step{{name: "Node's imports", script: imports}},
		isProject: true, program: "npm", setUp: makeApp,
	},
	{
		steps:     []step{{name: "tsc", script: tsc}},
		isProject: true, program: "npm", setUp: makeApp, after: "rm -rf app/dist",
	},
	{
		steps:     []step{{name: "vitest", script: "cd app; node_modules/.bin/vitest run > /dev/null"}},
		isProject: true, program: "npm", setUp: makeApp,
	},
	{
		steps:     []step{{name: "go build", script: goBuild}},
		isProject: true,
	},
	{
		steps:     []step{{name: "cargo build", script: "cd crate; cargo build --quiet --offline"}},
		isProject: true, program: "cargo", setUp: makeCrate, after: "rm -rf crate/target",
	},
	// The first status brings the index in line with the inode numbers that this filesystem shows.
	{steps: []step{{script: git + "; " + git}, {name: "git status", script: git, waitForExpiry: true}}},
	{steps: []step{{name: "find, first", script: find}, {name: "find, again", script: find, waitForExpiry: true}}},
	{steps: []step{{name: "grep -r, first", script: grep}, {name: "grep -r, again", script: grep, waitForExpiry: true}}},
	{steps: []step{{script: "mkdir out"}, {name: "tar x", script: `tar xf "$BENCH/inputs/src.tar" -C out`}, {name: "rm -rf", script: "rm -rf out"}}},
	{steps: []step{{name: "edit old files", script: edit}}, before: makeOld, after: "rm -rf old"},
	// A virtual machine can take ten times as long to first touch its memory, so the first pass is not timed.
	{steps: []step{{script: largeFile + "; rm large"}, {name: "1 GiB file", script: largeFile}, {script: "rm large"}}},
}
