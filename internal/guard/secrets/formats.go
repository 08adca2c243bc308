package secrets

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
)

// The edges that formats use, from the most distinctive anchor to the least.
var (
	anywhere  = edges{}
	wordStart = edges{left: alnum}
	wholeWord = edges{alnum, alnum}
	// runStart and alone are for anchors that occur by chance in base64.
	runStart = edges{left: base64Std | base64URL}
	alone    = edges{base64Std | base64URL, base64Std | base64URL | equals}
)

// prefixed is a token that starts with one of its vendor's prefixes, which are separated by spaces.
func prefixed(kind, prefixes string, e edges, body ...run) format {
	return format{kind, strings.Fields(prefixes), &token{edges: e, body: body}, tokenPrefix}
}

// introduced is a token that is known by a text before it, such as a URL or a name.
func introduced(kind, texts string, e edges, body ...run) format {
	return format{kind, strings.Fields(texts), &token{edges: e, body: body}, tokenPart}
}

// infixed is a token whose fixed text comes after its head.
func infixed(kind string, head run, infixes string, e edges, body ...run) format {
	return format{kind, strings.Fields(infixes), &token{e, head, body}, tokenPart}
}

// formats lists what is built in. The lengths are looser than the vendors', so that a key typed from
// memory counts, except where the prefix is common. Where two anchors begin alike, the first that matches decides.
// Keys that are public by design, or that work only in a vendor's test mode, are left out.
func formats() []format {
	return slices.Concat(cloudFormats(), storeFormats(), developmentFormats(), monitoringFormats(),
		paymentFormats(), messagingFormats(), workspaceFormats(), modelFormats(), privateKeyFormats())
}

func cloudFormats() []format {
	return []format{
		prefixed("AWS access key", "AKIA ASIA ABIA ACCA", wholeWord, exactly(16, upper|digit)),
		{"AWS secret key", []string{"secret", "Secret", "SECRET"}, awsSecret{}, tokenPart},
		prefixed("Amazon Bedrock key", "ABSK", runStart, atLeast(100, base64Std|equals)),
		prefixed("Amazon Bedrock key", "bedrock-api-key-", anywhere, run{"YmVkcm9jay5hbWF6b25hd3MuY29t", base64Std | equals, 32, maxTokenLen}),
		prefixed("Google API key", "AIza", alone, run{"", base64URL, 32, 40}),
		prefixed("Google API key", "AQ.", runStart, run{"Ab8R", base64URL, 40, maxTokenLen}),
		prefixed("Google OAuth secret", "GOCSPX-", anywhere, atLeast(24, base64URL)),
		prefixed("Google access token", "ya29.", wordStart, atLeast(30, base64URL|dot)),
		introduced("Azure access key", "AccountKey= SharedAccessKey=", anywhere, atLeast(36, base64Std|equals)),
		infixed("Azure access key", exactly(52, alnum), "JQQJ99", wholeWord, run{"", alnum | equals, 18, 30}),
		infixed("Azure client secret", exactly(3, base64URL|dot|tilde), "7Q~ 8Q~", wholeWord, run{"", base64URL | dot | tilde, 31, 36}),
		prefixed("Alibaba Cloud access key", "LTAI", alone, exactly(20, alnum)),
		prefixed("Yandex Cloud key", "AQVN", alone, run{"", base64URL, 35, 38}),
		prefixed("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", anywhere, atLeast(32, alnum)),
		prefixed("Cloudflare token", "cfut_ cfat_ cfk_", wordStart, atLeast(40, alnum)),
		prefixed("Cloudflare token", "v1.0-", wordStart, exactly(24, hexDigit), run{"-", hexDigit, 128, maxTokenLen}),
		prefixed("Heroku key", "HRKU-", wordStart, atLeast(56, base64URL)),
		prefixed("Fly.io token", "fo1_", runStart, atLeast(43, base64URL)),
		prefixed("Fly.io token", "fm1a_ fm1r_ fm2_", wordStart, atLeast(80, base64Std|equals)),
		prefixed("Netlify token", "nfp_", wordStart, atLeast(36, alnum)),
		prefixed("Scalingo token", "tk-us-", wordStart, atLeast(48, base64URL)),
		prefixed("OpenShift token", "sha256~", wordStart, atLeast(43, base64URL)),
		prefixed("Tailscale key", "tskey-auth- tskey-api- tskey-client- tskey-scim- tskey-webhook-", wordStart,
			run{"", alnum, 8, 32}, run{"-", alnum, 20, maxTokenLen}),
		prefixed("Defined Networking key", "dnkey-", wordStart, atLeast(64, base64URL|equals)),
		prefixed("Pulumi token", "pul-", wholeWord, exactly(40, hexDigit)),
		infixed("Terraform token", exactly(14, alnum), ".atlasv1.", wordStart, atLeast(56, base64URL|equals)),
		prefixed("Infracost key", "ico-", edges{alone.left | dot, alone.right}, exactly(32, alnum)),
	}
}

// storeFormats are those of secret managers and databases.
func storeFormats() []format {
	const group = upper | digit
	return []format{
		prefixed("Vault token", "hvs. hvb. hvr.", wordStart, atLeast(24, base64URL)),
		prefixed("1Password token", "ops_", wordStart, run{"eyJ", base64Std | base64URL | equals, 100, maxTokenLen}),
		// The second group of a secret key is written whole, or as two.
		prefixed("1Password secret key", "A3-", wholeWord,
			exactly(6, group), run{"-", group, 11, 11}, run{"-", group, 5, 5}, run{"-", group, 5, 5}, run{"-", group, 5, 5}),
		prefixed("1Password secret key", "A3-", wholeWord,
			exactly(6, group), run{"-", group, 6, 6}, run{"-", group, 5, 5}, run{"-", group, 5, 5}, run{"-", group, 5, 5}, run{"-", group, 5, 5}),
		prefixed("Doppler token", "dp.pt. dp.ct. dp.st. dp.sa. dp.scim. dp.audit.", wordStart, atLeast(40, alnum)),
		// A service token may name its configuration.
		prefixed("Doppler token", "dp.st.", wordStart, run{"", base64URL, 2, 35}, run{".", alnum, 40, maxTokenLen}),
		prefixed("Databricks token", "dapi", wholeWord, exactly(32, hexDigit)),
		prefixed("Supabase key", "sbp_", wordStart, atLeast(40, alnum)),
		prefixed("Supabase key", "sb_secret_", wordStart, atLeast(30, base64URL)),
		prefixed("PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", anywhere, atLeast(32, base64URL|dot|equals)),
		prefixed("ClickHouse key", "4b1d", alone, exactly(38, alnum)),
		prefixed("Pinecone key", "pcsk_", wordStart, atLeast(48, alnum|underscore)),
	}
}

// developmentFormats are those of forges, build services and package registries.
func developmentFormats() []format {
	return []format{
		prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", anywhere, atLeast(30, alnum)),
		prefixed("GitHub token", "github_pat_", anywhere, atLeast(30, alnum|underscore)),
		prefixed("GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- glft- glimt- glffct- GR1348941",
			wordStart, atLeast(20, base64URL|dot)),
		prefixed("Sourcegraph token", "sgp_", wordStart, atLeast(40, hexDigit)),
		prefixed("Sourcegraph token", "sgp_", wordStart, run{"", alnum, 5, 16}, run{"_", hexDigit, 40, maxTokenLen}),
		prefixed("CircleCI token", "CCIPAT_ CCIPRJ_", anywhere, atLeast(40, alnum|underscore)),
		prefixed("Buildkite token", "bkua_", wordStart, atLeast(40, alnum)),
		prefixed("Harness token", "pat. sat.", wordStart, exactly(22, base64URL), run{".", alnum, 24, 24}, run{".", alnum, 20, maxTokenLen}),
		prefixed("SonarQube token", "squ_ sqp_ sqa_", wordStart, atLeast(40, alnum)),
		prefixed("Postman key", "PMAK-", wordStart, exactly(24, hexDigit), run{"-", hexDigit, 32, maxTokenLen}),
		prefixed("Prefect key", "pnu_", wordStart, atLeast(36, alnum)),
		prefixed("ReadMe key", "rdme_", wordStart, atLeast(64, alnum)),

		prefixed("npm token", "npm_", anywhere, atLeast(36, alnum)),
		prefixed("PyPI token", "pypi-AgE", anywhere, atLeast(30, base64URL)),
		prefixed("RubyGems key", "rubygems_", anywhere, atLeast(32, alnum)),
		prefixed("crates.io token", "cio", alone, exactly(32, alnum)),
		prefixed("Docker Hub token", "dckr_pat_ dckr_oat_", anywhere, atLeast(24, base64URL)),
		prefixed("NuGet key", "oy2", alone, exactly(43, lower|digit)),
		prefixed("Clojars token", "CLOJARS_", anywhere, atLeast(56, alnum)),
		prefixed("Artifactory key", "AKCp", alone, exactly(69, alnum)),
		// A reference token is the base64 of a text that begins with "reftkn".
		prefixed("Artifactory key", "cmVmdGtu", alone, exactly(56, alnum)),
	}
}

func monitoringFormats() []format {
	return []format{
		prefixed("Grafana token", "glsa_", wordStart, atLeast(40, alnum|underscore)),
		prefixed("Grafana token", "glc_", wordStart, atLeast(32, base64Std|equals)),
		// An older key is the base64 of JSON that begins with {"k":".
		prefixed("Grafana token", "eyJrIjoi", runStart, atLeast(64, base64Std|equals)),
		prefixed("Sentry token", "sntryu_", anywhere, atLeast(64, hexDigit)),
		prefixed("Sentry token", "sntrys_", anywhere, run{"eyJ", base64Std | equals | underscore, 64, maxTokenLen}),
		prefixed("New Relic key", "NRAK-", wordStart, atLeast(27, alnum)),
		prefixed("New Relic key", "NRII-", wordStart, atLeast(32, base64URL)),
		prefixed("Dynatrace token", "dt0c01.", wordStart, exactly(24, alnum), run{".", alnum, 64, maxTokenLen}),
		prefixed("LangSmith key", "lsv2_pt_ lsv2_sk_", wordStart, atLeast(32, alnum|underscore)),
		prefixed("PostHog key", "phx_", wordStart, atLeast(40, alnum)),
	}
}

// paymentFormats are those of payment, shop and shipping services.
func paymentFormats() []format {
	return []format{
		prefixed("Stripe live key", "sk_live_ rk_live_ sk_prod_ rk_prod_", wordStart, atLeast(16, alnum)),
		prefixed("Stripe webhook secret", "whsec_", anywhere, atLeast(32, base64Std)),
		prefixed("Square token", "sq0atp- sq0csp-", anywhere, atLeast(22, base64URL)),
		{"Square token", []string{"EAAA"}, squareToken{token{edges: alone, body: []run{exactly(60, base64URL)}}}, tokenPrefix},
		prefixed("Shopify token", "shpat_ shpca_ shppa_ shpss_", anywhere, atLeast(32, alnum)),
		prefixed("Shippo token", "shippo_live_", anywhere, atLeast(40, alnum)),
		prefixed("EasyPost key", "EZAK", alone, exactly(54, alnum)),
		prefixed("Duffel token", "duffel_live_", anywhere, atLeast(40, base64URL|equals)),
	}
}

// messagingFormats are those of chat and mail services.
func messagingFormats() []format {
	return []format{
		prefixed("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-1-", anywhere, atLeast(20, alnum|dash)),
		introduced("Slack webhook", "hooks.slack.com/services/ hooks.slack.com/triggers/", anywhere,
			run{"", alnum, 3, 16}, run{"/", alnum, 3, 24}, run{"/", alnum, 16, 64}),
		introduced("Slack webhook", "hooks.slack.com/workflows/", anywhere,
			run{"", alnum, 3, 16}, run{"/", alnum, 3, 16}, run{"/", digit, 3, 24}, run{"/", alnum, 16, 64}),
		introduced("Teams webhook", "webhook.office.com/webhookb2/", anywhere,
			exactly(36, alnum|dash), run{"@", alnum | dash, 36, 36}, run{"/IncomingWebhook/", alnum, 32, 32}),
		introduced("Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", anywhere,
			run{"", digit, 9, 20}, run{"/", base64URL, 30, maxTokenLen}),
		introduced("Discord bot token", encodedNumbers(), wholeWord,
			run{"", alnum, 20, 25}, run{".", base64URL, 6, 6}, run{".", base64URL, 27, 40}),
		infixed("Telegram bot token", run{"", digit, 8, 12}, ":AA", edges{right: alnum | plus | equals}, run{"", base64URL, 30, 36}),
		prefixed("Facebook token", "EAAB EAAC EAAG EAAM", runStart, atLeast(100, alnum)),

		prefixed("SendGrid key", "SG.", wordStart, run{"", base64URL, 20, 24}, run{".", base64URL, 39, maxTokenLen}),
		prefixed("Brevo key", "xkeysib-", anywhere, atLeast(64, alnum|dash)),
		prefixed("Resend key", "re_", alone, exactly(8, alnum), run{"_", alnum, 24, 24}),
		infixed("Mailchimp key", exactly(32, hexDigit), "-us", alone, run{"", digit, 1, 2}),
	}
}

// workspaceFormats are those of tools for planning, writing and design.
func workspaceFormats() []format {
	return []format{
		prefixed("Atlassian token", "ATATT3 ATCTT3", wordStart, atLeast(64, base64URL|equals)),
		prefixed("Linear key", "lin_api_", wordStart, atLeast(32, alnum)),
		prefixed("Notion token", "ntn_", wordStart, atLeast(40, alnum)),
		prefixed("Airtable token", "pat", wholeWord, exactly(14, alnum), run{".", hexDigit, 64, 64}),
		prefixed("Figma token", "figd_", wordStart, atLeast(36, base64URL)),
		prefixed("Contentful token", "CFPAT-", wordStart, atLeast(40, base64URL)),
		prefixed("Typeform token", "tfp_", wordStart, atLeast(56, base64URL|dot|equals)),
		prefixed("Adobe client secret", "p8e-", alone, exactly(32, base64URL)),
		prefixed("Frame.io token", "fio-u-", wordStart, atLeast(64, base64URL|equals)),
	}
}

func modelFormats() []format {
	return []format{
		prefixed("Anthropic key", "sk-ant-api03- sk-ant-admin01- sk-ant-oat01- sk-ant-ort01- sk-ant-", wordStart, atLeast(20, base64URL)),
		prefixed("OpenRouter key", "sk-or-v1-", wordStart, atLeast(32, alnum)),
		prefixed("OpenAI key", "sk-proj- sk-svcacct- sk-admin- sk-None-", wordStart, atLeast(24, base64URL)),
		prefixed("OpenAI key", "sk-", wordStart, atLeast(32, alnum)),
		prefixed("Hugging Face token", "hf_ api_org_", wordStart, atLeast(32, alnum)),
		prefixed("Groq key", "gsk_", wordStart, atLeast(36, alnum)),
		prefixed("xAI key", "xai-", wordStart, atLeast(36, alnum)),
		prefixed("Replicate token", "r8_", wordStart, atLeast(36, alnum)),
		prefixed("Perplexity key", "pplx-", wordStart, atLeast(40, alnum)),
		prefixed("Cerebras key", "csk-", wordStart, atLeast(48, alnum)),
		prefixed("Nvidia key", "nvapi-", wordStart, atLeast(48, base64URL)),
	}
}

func privateKeyFormats() []format {
	return []format{
		{"private key", []string{"BEGIN "}, keyFromHeader{}, keyLabel},
		{"private key", []string{"END "}, keyFromFooter{}, keyLabel},
		{"private key", []string{"Private-Lines: "}, puttyKey{}, keyLabel},
		prefixed("private key", "AGE-SECRET-KEY-1 AGE-SECRET-KEY-PQ-1", anywhere, atLeast(32, alnum)),
	}
}

// encodedNumbers returns each way in which a long decimal number can begin in base64.
// A Discord token has no prefix, but starts with its account's number.
func encodedNumbers() string {
	var anchors []string
	for n := 100; n < 1000; n += 10 {
		anchors = append(anchors, base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(n)))[:3])
	}
	return strings.Join(anchors, " ")
}

// squareToken is as long as a line of PEM, and its prefix is what zeros look like in base64.
// So it counts only within a line, and only if no further zeros follow.
type squareToken struct{ token }

func (s squareToken) around(data []byte, from, to int) (start, end int, ok bool) {
	start, end, ok = s.token.around(data, from, to)
	if !ok {
		return 0, 0, false
	}
	indent := (blank | quotation).before(data, start, 64)
	ownLine := indent == 0 || newline.at(data, indent-1) || hasSuffix(data[:indent], `\n`)
	return start, end, !ownLine && !hasPrefix(data[to:], "A")
}
