package secrets

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	smalls   = "abcdefghijklmnopqrstuvwxyz"
	hex      = digits + "abcdef"
	mixed    = digits + capitals + smalls
	urlSafe  = mixed + "-_"
	standard = mixed + "+/"
)

// dice is seeded, so that a failure repeats.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(1, 2))} }

func (d dice) text(n int, of string) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = of[d.IntN(len(of))]
	}
	return string(text)
}

func find(s *Scanner, text string) []Match { return slices.Collect(s.Find([]byte(text))) }

// samples are tokens at the lengths that their vendors issue.
func samples(d dice) map[string][]string {
	r := d.text
	return map[string][]string{
		"AWS access key": {"AKIA" + r(16, capitals+"234567"), "ASIA" + r(16, capitals), "AKIA" + "IOSFODNN7EXAMPLE"},
		"AWS secret key": {
			"aws_secret_access_key = " + r(40, standard), `SecretAccessKey": "` + r(40, standard), "AWS_SECRET_KEY='" + r(40, standard),
			"secretAccessKey: " + "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY", "AWS Secret Access Key: " + r(40, standard),
		},
		"Google API key":        {"AIza" + r(35, urlSafe)},
		"Google OAuth secret":   {"GOCSPX-" + r(28, urlSafe)},
		"Google access token":   {"ya29." + r(200, urlSafe)},
		"Azure access key":      {"AccountKey=" + r(86, standard) + "==", "SharedAccessKey=" + r(43, standard) + "=", r(52, mixed) + "JQQJ99" + r(26, mixed)},
		"Azure client secret":   {r(3, mixed) + "8Q~" + r(33, urlSafe+"~.") + "a"},
		"DigitalOcean token":    {"dop_v1_" + r(64, hex)},
		"GitHub token":          {testbed.Token(), "ghs_" + r(36, mixed), "github_pat_" + r(22, mixed) + "_" + r(59, mixed)},
		"GitLab token":          {"glpat-" + r(20, urlSafe), "glrt-" + r(40, urlSafe) + ".01." + r(9, hex)},
		"npm token":             {"npm_" + r(36, mixed)},
		"PyPI token":            {"pypi-AgE" + "IcHlwaS5vcmc" + r(160, urlSafe)},
		"RubyGems key":          {"rubygems_" + r(48, hex)},
		"crates.io token":       {"cio" + r(32, mixed)},
		"Docker Hub token":      {"dckr_pat_" + r(27, urlSafe)},
		"NuGet key":             {"oy2" + r(43, smalls+digits)},
		"Stripe live key":       {"sk_live_" + r(24, mixed), "rk_live_" + r(99, mixed)},
		"Stripe webhook secret": {"whsec_" + r(32, mixed)},
		"Square token":          {"sq0atp-" + r(22, urlSafe), "sq0csp-" + r(43, urlSafe), "EAAAl" + r(59, urlSafe)},
		"Shopify token":         {"shpat_" + r(32, hex)},
		"Slack token":           {"xoxb-" + r(12, digits) + "-" + r(13, digits) + "-" + r(24, mixed), "xoxp-" + r(10, digits) + "-" + r(10, smalls)},
		"Slack webhook": {
			"hooks.slack.com/services/T" + r(8, capitals) + "/B" + r(10, capitals) + "/" + r(24, mixed),
			"hooks.slack.com/workflows/T" + r(8, capitals) + "/A" + r(10, capitals) + "/" + r(18, digits) + "/" + r(24, mixed),
		},
		"Discord webhook":    {"discord.com/api/webhooks/" + r(19, digits) + "/" + r(68, urlSafe)},
		"Discord bot token":  {base64.RawStdEncoding.EncodeToString([]byte(r(1, digits[1:])+r(18, digits))) + "." + r(6, urlSafe) + "." + r(38, urlSafe)},
		"Telegram bot token": {r(10, digits) + ":AA" + r(33, urlSafe)},
		"Anthropic key":      {"sk-ant-api03-" + r(93, urlSafe) + "AA"},
		"OpenRouter key":     {"sk-or-v1-" + r(64, hex)},
		"OpenAI key":         {"sk-" + r(48, mixed), "sk-proj-" + r(156, urlSafe)},
		"Hugging Face token": {"hf_" + r(34, mixed)},
		"Groq key":           {"gsk_" + r(52, mixed)},
		"xAI key":            {"xai-" + r(80, mixed)},
		"Replicate token":    {"r8_" + r(37, mixed)},
		"private key":        {"AGE-SECRET-KEY-1" + r(58, capitals+digits)},
	}
}

func TestEachTokenIsFoundWholeWhereverItStands(t *testing.T) {
	s, d := New(true, nil), newDice()
	for round := range 200 {
		for kind, tokens := range samples(d) {
			for _, token := range tokens {
				for _, place := range [][2]string{{"KEY=", ""}, {"key: ", "\r\n"}, {`{"k":"`, `"}`}, {`"one\nk `, `\n"`}, {"?k=", "&x"}, {"\x00", "\xff"}} {
					before := strings.Repeat(" ", round%9) + place[0]
					want := []Match{{kind, len(before), len(before) + len(token)}}
					if got := find(s, before+token+place[1]); !slices.Equal(got, want) {
						t.Fatalf("in %q: got %v, want %v", before+token+place[1], got, want)
					}
				}
			}
		}
	}
}

func TestMadeUpTokensCount(t *testing.T) {
	s := New(true, nil)
	for prefix := range strings.FieldsSeq("ghp_ github_pat_ glpat- npm_ sk- sk-proj- sk-ant- sk-ant-api03- hf_ gsk_ xai- r8_ xoxb- sk_live_ AIza dop_v1_ shpat_") {
		for _, letter := range []string{"a", "X", "0"} {
			token := prefix + strings.Repeat(letter, 36)
			if got := find(s, token); len(got) != 1 || got[0].End-got[0].Start != len(token) {
				t.Errorf("in %q: got %v", token, got)
			}
		}
	}
}

func TestATokenIsFoundAgainstItsNeighbours(t *testing.T) {
	s, d := New(true, nil), newDice()
	github, openAI := "ghp_"+d.text(36, mixed), "sk-"+d.text(48, mixed)
	for _, c := range [][3]string{
		{strings.Repeat("x", 100), github, ""}, {"https://", github, "@github.com"}, {"ghp_" + d.text(36, mixed), github, ""},
		{`a\n`, openAI, ""}, {"k%3D", openAI, ""}, {`\u0022`, openAI, ""}, {"\x1b[1;32m", openAI, "\x1b[0m"},
		{"Use ", "glpat-" + d.text(20, mixed), ". Then"}, {"/bot", d.text(10, digits) + ":AA" + d.text(33, mixed), "/getMe"},
		{"Credential=", "AKIA" + d.text(16, capitals), "/2025"},
	} {
		got := find(s, c[0]+c[1]+c[2])
		if !slices.ContainsFunc(got, func(m Match) bool { return m.Start == len(c[0]) && m.End == len(c[0]+c[1]) }) {
			t.Errorf("in %q: got %v", c, got)
		}
	}
}

func TestOrdinaryTextIsNoSecret(t *testing.T) {
	s, r := New(true, nil), newDice().text
	texts := []string{
		"task-" + r(48, hex), "pip install sk-learn", "risk-proj-" + r(40, mixed), "disk_live_" + r(24, mixed), "sk_test_" + r(24, mixed),
		"sk-ant-api03-your-api-key-goes-right-here", "xoxb-your-slack-bot-token-here", "github_pat_YOUR_PERSONAL_ACCESS_TOKEN_GOES_HERE",
		"npm_config_fetch_retry_maxtimeout_in_milliseconds", "pypi-" + r(64, hex), "ghp_" + r(12, mixed),
		"a.py,sha256=hf_" + r(40, mixed) + ",12", "sha512-" + r(20, mixed) + "/cio" + r(32, mixed) + "+" + r(29, mixed) + "==",
		"gAKIA" + strings.Repeat("A", 16) + "g", "AKIA" + r(17, capitals), r(64, mixed) + "\nEAAAl" + r(59, mixed) + "\n",
		"secret = " + r(40, hex), "aws_secret_access_key = ${AWS_SECRET_ACCESS_KEY}", "secretAccessKey: " + r(38, smalls) + "()",
		"hooks.slack.com/services/YOUR/WEBHOOK/URL",
	}
	for _, f := range formats() {
		for _, anchor := range f.anchors {
			texts = append(texts, anchor, `"`+anchor+`"`)
		}
	}
	for _, text := range texts {
		if got := find(s, text); got != nil {
			t.Errorf("in %q: got %v", text, got)
		}
	}
}

func TestPrefixesInBase64AreNoSecrets(t *testing.T) {
	s, r := New(true, nil), newDice().text
	for prefix := range strings.FieldsSeq("ghp_ npm_ -sk- _hf_ -r8_ /cio +AIza") {
		if text := r(40, urlSafe) + prefix + r(32, mixed) + r(4, mixed) + "/" + r(40, mixed); find(s, text) != nil {
			t.Errorf("%q matches", text)
		}
	}
	for name, data := range inputs(t, 4<<20) {
		if got := slices.Collect(s.Find(data)); got != nil {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheAnchorTableCanNumberItsBuckets(t *testing.T) {
	if n := len(newAnchorTable(formats()).buckets); n > 256 {
		t.Errorf("%d buckets do not fit a slot's byte", n)
	}
}
