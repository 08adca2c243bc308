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
	group := func(n int) string { return "-" + r(n, capitals+digits) }
	uuid := func() string {
		return r(8, hex) + "-" + r(4, hex) + "-" + r(4, hex) + "-" + r(4, hex) + "-" + r(12, hex)
	}
	return map[string][]string{
		"AWS access key": {"AKIA" + r(16, capitals+"234567"), "ASIA" + r(16, capitals)},
		"AWS secret key": {
			"aws_secret_access_key = " + r(40, standard), `SecretAccessKey": "` + r(40, standard), "AWS_SECRET_KEY='" + r(40, standard),
			"secretAccessKey: " + r(40, standard), "AWS Secret Access Key: " + r(40, standard),
		},
		"Google API key":        {"AIza" + r(35, urlSafe), "AQ.Ab8R" + r(46, urlSafe)},
		"Google OAuth secret":   {"GOCSPX-" + r(28, urlSafe)},
		"Google access token":   {"ya29." + r(200, urlSafe)},
		"Azure access key":      {"AccountKey=" + r(86, standard) + "==", "SharedAccessKey=" + r(43, standard) + "=", r(52, mixed) + "JQQJ99" + r(26, mixed)},
		"Azure client secret":   {r(3, mixed) + "8Q~" + r(33, urlSafe+"~.") + "a"},
		"DigitalOcean token":    {"dop_v1_" + r(64, hex)},
		"GitHub token":          {testbed.Token(), "ghs_" + r(36, mixed), "github_pat_" + r(22, mixed) + "_" + r(59, mixed)},
		"GitLab token":          {"glpat-" + r(20, urlSafe), "GR1348941" + r(20, urlSafe), "glrt-" + r(40, urlSafe) + ".01." + r(9, hex)},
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
		"Hugging Face token": {"hf_" + r(34, capitals+smalls), "api_org_" + r(34, capitals+smalls)},
		"Groq key":           {"gsk_" + r(52, mixed)},
		"xAI key":            {"xai-" + r(80, mixed)},
		"Replicate token":    {"r8_" + r(37, mixed)},
		"private key":        {"AGE-SECRET-KEY-1" + r(58, capitals+digits)},

		"Amazon Bedrock key":       {"ABSK" + r(127, standard) + "=", "bedrock-api-key-" + encode("bedrock.amazonaws.com") + r(900, standard)},
		"Alibaba Cloud access key": {"LTAI" + r(20, mixed)},
		"Yandex Cloud key":         {"AQVN" + r(36, urlSafe)},
		"Cloudflare token":         {"cfut_" + r(40, mixed) + r(8, hex), "v1.0-" + r(24, hex) + "-" + r(146, hex)},
		"Heroku key":               {"HRKU-AA" + r(58, urlSafe)},
		"Fly.io token":             {"fo1_" + r(43, urlSafe), "fm2_" + r(5, mixed) + "AAAAAAAA" + r(300, standard)},
		"Netlify token":            {"nfp_" + r(36, mixed)},
		"Scalingo token":           {"tk-us-" + r(48, urlSafe)},
		"OpenShift token":          {"sha256~" + r(43, urlSafe)},
		"Tailscale key":            {"tskey-auth-" + r(12, mixed) + "-" + r(32, mixed)},
		"Defined Networking key":   {"dnkey" + group(26) + group(52)},
		"Pulumi token":             {"pul-" + r(40, hex)},
		"Terraform token":          {r(14, mixed) + ".atlasv1." + r(67, mixed)},
		"Infracost key":            {"ico-" + r(32, mixed)},
		"Vault token":              {"hvs." + r(24, mixed), "hvs." + r(95, urlSafe), "hvb.AAAAAQ" + r(140, urlSafe)},
		"1Password token":          {"ops_eyJ" + r(600, mixed)},
		"1Password secret key": {
			"A3" + group(6) + group(11) + group(5) + group(5) + group(5),
			"A3" + group(6) + group(6) + group(5) + group(5) + group(5) + group(5),
		},
		"Doppler token":       {"dp.pt." + r(43, mixed), "dp.st.dev_eu." + r(43, mixed)},
		"Databricks token":    {"dapi" + r(32, hex)},
		"Supabase key":        {"sbp_" + r(40, hex), "sb_secret_" + r(22, urlSafe) + "_" + r(8, urlSafe)},
		"PlanetScale token":   {"pscale_pw_" + r(43, urlSafe)},
		"ClickHouse key":      {"4b1d" + r(38, mixed)},
		"Pinecone key":        {"pcsk_" + r(6, mixed) + "_" + r(63, mixed)},
		"Sourcegraph token":   {"sgp_" + r(40, hex), "sgp_" + r(16, hex) + "_" + r(40, hex), "sgp_local_" + r(40, hex)},
		"CircleCI token":      {"CCIPAT_" + r(22, mixed) + "_" + r(40, hex)},
		"Buildkite token":     {"bkua_" + r(40, hex)},
		"Harness token":       {"pat." + r(22, urlSafe) + "." + r(24, hex) + "." + r(20, mixed)},
		"SonarQube token":     {"squ_" + r(40, hex)},
		"Postman key":         {"PMAK-" + r(24, hex) + "-" + r(34, hex)},
		"Prefect key":         {"pnu_" + r(36, mixed)},
		"ReadMe key":          {"rdme_" + r(70, smalls+digits)},
		"Clojars token":       {"CLOJARS_" + r(60, hex)},
		"Artifactory key":     {"AKCp" + r(69, mixed), encode("reftkn") + r(56, mixed)},
		"Grafana token":       {"glsa_" + r(32, mixed) + "_" + r(8, hex), "glc_" + r(120, standard), encode(`{"k":"` + r(32, mixed) + `","n":"ci","id":1}`)},
		"Sentry token":        {"sntryu_" + r(64, hex), "sntrys_eyJ" + r(140, standard) + "=_" + r(43, standard)},
		"New Relic key":       {"NRAK" + group(27), "NRII-" + r(32, urlSafe)},
		"Dynatrace token":     {"dt0c01." + r(24, capitals+digits) + "." + r(64, capitals+digits)},
		"LangSmith key":       {"lsv2_pt_" + r(32, hex) + "_" + r(10, hex)},
		"PostHog key":         {"phx_" + r(43, mixed)},
		"Shippo token":        {"shippo_live_" + r(40, hex)},
		"EasyPost key":        {"EZAK" + r(54, mixed)},
		"Duffel token":        {"duffel_live_" + r(43, urlSafe)},
		"Teams webhook":       {"webhook.office.com/webhookb2/" + uuid() + "@" + uuid() + "/IncomingWebhook/" + r(32, hex)},
		"Facebook token":      {"EAAG" + r(180, mixed)},
		"SendGrid key":        {"SG." + r(22, urlSafe) + "." + r(43, urlSafe)},
		"Brevo key":           {"xkeysib-" + r(64, hex) + "-" + r(16, mixed)},
		"Resend key":          {"re_" + r(8, mixed) + "_" + r(24, mixed)},
		"Mailchimp key":       {r(32, hex) + "-us14"},
		"Atlassian token":     {"ATATT3" + r(177, urlSafe) + "=" + r(8, hex)},
		"Linear key":          {"lin_api_" + r(40, mixed)},
		"Notion token":        {"ntn_" + r(11, digits) + r(35, mixed)},
		"Airtable token":      {"pat" + r(14, mixed) + "." + r(64, hex)},
		"Figma token":         {"figd_" + r(40, urlSafe)},
		"Contentful token":    {"CFPAT-" + r(43, urlSafe)},
		"Typeform token":      {"tfp_" + r(44, mixed) + "_" + r(14, mixed)},
		"Adobe client secret": {"p8e-" + r(32, urlSafe)},
		"Frame.io token":      {"fio-u-" + r(64, urlSafe)},
		"Perplexity key":      {"pplx-" + r(48, mixed)},
		"Cerebras key":        {"csk-" + r(48, smalls+digits)},
		"Nvidia key":          {"nvapi-" + r(64, urlSafe)},
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEachFormatHasASample(t *testing.T) {
	all := samples(newDice())
	for _, f := range formats() {
		if f.role == keyLabel {
			continue
		}
		only := &Scanner{builtin: newAnchorTable([]format{f})}
		if !slices.ContainsFunc(all[f.kind], func(token string) bool { return find(only, "k="+token) != nil }) {
			t.Errorf("no sample fits the %s that has %q", f.kind, f.anchors[0])
		}
	}
}

// A token is judged before its last run is read to the end, which keeps a failure cheap.
func TestNoFormatIsJudgedByTheEndOfALongRun(t *testing.T) {
	for _, f := range formats() {
		shape, ok := f.shape.(*token)
		if !ok {
			continue
		}
		for i, r := range shape.body {
			mayBeLong := i == len(shape.body)-1 && shape.right == 0
			if r.most > max(r.least, sample) && !mayBeLong {
				t.Errorf("run %d of the %s is too long", i, f.kind)
			}
		}
	}
}

func TestEachTokenIsFoundWholeWhereverItStands(t *testing.T) {
	s, d := New(true, nil), newDice()
	for round := range 27 {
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
		"hooks.slack.com/services/YOUR/WEBHOOK/URL", "4b1d" + r(36, hex), "4b1d" + r(60, hex), "favicon.ico-" + r(32, hex) + ".png",
		r(40, hex) + "-us1", r(32, hex) + "-user", r(76, standard) + "\nABSK" + r(72, standard) + "\n", "re_" + r(24, mixed),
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
