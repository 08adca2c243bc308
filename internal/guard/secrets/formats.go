package secrets

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// formats lists what is built in. The lengths are looser than the vendors', so that a key
// typed from memory counts. Where two anchors begin alike, the first that matches decides.
func formats() []format {
	var (
		anywhere  = edges{}
		wordStart = edges{left: alnum}
		wholeWord = edges{alnum, alnum}
		alone     = edges{base64Std | base64URL, base64Std | base64URL | equals}
	)
	prefixed := func(kind, prefixes string, e edges, body ...run) format {
		return format{kind, strings.Fields(prefixes), &token{edges: e, body: body}}
	}
	infixed := func(kind string, head run, infixes string, e edges, body ...run) format {
		return format{kind, strings.Fields(infixes), &token{e, head, body}}
	}
	return []format{
		prefixed("AWS access key", "AKIA ASIA ABIA ACCA", wholeWord, run{"", upper | digit, 16, 16}),
		{"AWS secret key", []string{"secret", "Secret", "SECRET"}, awsSecret{}},
		prefixed("Google API key", "AIza", alone, run{"", base64URL, 32, 40}),
		prefixed("Google OAuth secret", "GOCSPX-", anywhere, atLeast(24, base64URL)),
		prefixed("Google access token", "ya29.", wordStart, atLeast(30, base64URL|dot)),
		prefixed("Azure access key", "AccountKey= SharedAccessKey=", anywhere, atLeast(36, base64Std|equals)),
		infixed("Azure access key", run{"", alnum, 52, 52}, "JQQJ99", wholeWord, run{"", alnum | equals, 18, 30}),
		infixed("Azure client secret", run{"", base64URL | dot | tilde, 3, 3}, "7Q~ 8Q~", wholeWord, run{"", base64URL | dot | tilde, 31, 36}),
		prefixed("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", anywhere, atLeast(32, alnum)),

		prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", anywhere, atLeast(30, alnum)),
		prefixed("GitHub token", "github_pat_", anywhere, atLeast(30, alnum|underscore)),
		prefixed("GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- glft- glimt-", wordStart, atLeast(20, base64URL|dot)),

		prefixed("npm token", "npm_", anywhere, atLeast(36, alnum)),
		prefixed("PyPI token", "pypi-AgE", anywhere, atLeast(30, base64URL)),
		prefixed("RubyGems key", "rubygems_", anywhere, atLeast(32, alnum)),
		prefixed("crates.io token", "cio", alone, run{"", alnum, 32, 32}),
		prefixed("Docker Hub token", "dckr_pat_ dckr_oat_", anywhere, atLeast(24, base64URL)),
		prefixed("NuGet key", "oy2", alone, run{"", lower | digit, 43, 43}),

		prefixed("Stripe live key", "sk_live_ rk_live_", wordStart, atLeast(16, alnum)),
		prefixed("Stripe webhook secret", "whsec_", anywhere, atLeast(32, base64Std)),
		prefixed("Square token", "sq0atp- sq0csp-", anywhere, atLeast(22, base64URL)),
		{"Square token", []string{"EAAA"}, squareToken{token{edges: alone, body: []run{{"", base64URL, 60, 60}}}}},
		prefixed("Shopify token", "shpat_ shpca_ shppa_ shpss_", anywhere, atLeast(32, alnum)),

		prefixed("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-1-", anywhere, atLeast(20, alnum|dash)),
		prefixed("Slack webhook", "hooks.slack.com/services/ hooks.slack.com/triggers/", anywhere,
			run{"", alnum, 3, 16}, run{"/", alnum, 3, 24}, run{"/", alnum, 16, 64}),
		prefixed("Slack webhook", "hooks.slack.com/workflows/", anywhere,
			run{"", alnum, 3, 16}, run{"/", alnum, 3, 16}, run{"/", digit, 3, 24}, run{"/", alnum, 16, 64}),
		prefixed("Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", anywhere,
			run{"", digit, 9, 20}, run{"/", base64URL, 30, maxTokenLen}),
		prefixed("Discord bot token", encodedNumbers(), wholeWord,
			run{"", alnum, 20, 25}, run{".", base64URL, 6, 6}, run{".", base64URL, 27, 40}),
		infixed("Telegram bot token", run{"", digit, 8, 12}, ":AA", edges{right: alnum | plus | equals}, run{"", base64URL, 30, 36}),

		prefixed("Anthropic key", "sk-ant-", wordStart, atLeast(24, base64URL)),
		prefixed("OpenRouter key", "sk-or-v1-", wordStart, atLeast(32, alnum)),
		prefixed("OpenAI key", "sk-proj- sk-svcacct- sk-admin- sk-None-", wordStart, atLeast(24, base64URL)),
		prefixed("OpenAI key", "sk-", wordStart, atLeast(32, alnum)),
		prefixed("Hugging Face token", "hf_", wordStart, atLeast(32, alnum)),
		prefixed("Groq key", "gsk_", wordStart, atLeast(36, alnum)),
		prefixed("xAI key", "xai-", wordStart, atLeast(36, alnum)),
		prefixed("Replicate token", "r8_", wordStart, atLeast(36, alnum)),

		{"private key", []string{"BEGIN "}, keyFromHeader{}},
		{"private key", []string{"END "}, keyFromFooter{}},
		{"private key", []string{"Private-Lines: "}, puttyKey{}},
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
