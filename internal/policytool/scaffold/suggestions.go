package scaffold

// preset is a preset to suggest if the tree has one of its markers, or always if it has no markers. Unless on is set, it
// is written commented out.
type preset struct {
	name, about string
	on          bool
	markers     markers
}

var presets = []preset{
	{
		name: "protect-ci", about: "CI runs outside the sandbox, with the project's secrets, so its files cannot be changed.", on: true,
		markers: markers{
			"./.{github,gitea,forgejo}/workflows/", "./.{ci,circleci,buildkite,woodpecker}/", "./Jenkinsfile",
			"./{.gitlab-ci,.travis,.drone,.woodpecker,azure-pipelines,bitbucket-pipelines}.yml",
		},
	},
	{
		name: "protect-tests", about: "Tests and their runners' settings can be run, but not changed or added to.",
		markers: markers{"{test,tests,spec,e2e,__tests__}/", "*_test.{go,py}", "test_*.py", "*.{test,spec}.{js,jsx,ts,tsx}"},
	},
	{name: "no-delete", about: "Nothing can be deleted, but for what the session has made, and generated folders."},
}

// rule is a rule to suggest for the paths that match its markers.
type rule struct {
	about, deny, reason string
	markers             markers
	// anywhere is a folder's name that is protected at any depth once it is found, as the survey sees only two levels.
	anywhere string
}

const everyChange = "change"

var rules = []rule{
	{
		about: "Lock files. Adding or upgrading a dependency will fail.",
		deny:  everyChange, reason: "dependencies are pinned; ask the user to change them",
		markers: markers{
			"{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum,Package.resolved}",
			"{yarn,bun,Cargo,poetry,uv,Pipfile,Gemfile,composer,mix,flake}.lock",
		},
	},
	{
		about: "Migrations. One can be added, but once written it cannot be changed.",
		deny:  "edit, append, delete, move", reason: "a migration may have been applied already; add a new one",
		markers:  markers{"migrations/", "./db/migrate/", "./alembic/versions/"},
		anywhere: "migrations",
	},
	{
		about: "Other people's code.",
		deny:  everyChange, reason: "this is a copy of another project's code",
		markers: markers{"{vendor,third_party,third-party}/"},
	},
	{
		about: "Data that may be the only copy.",
		deny:  everyChange, reason: "this data cannot be made again",
		markers: markers{"./{data,datasets,originals,backups}/"},
	},
}

// example shows the form of a rule where the tree suggests none.
var example = rule{about: "A folder that can be read but not changed.", deny: everyChange, reason: "the user maintains these"}
