package secrets

import (
	"strings"
	"testing"
)

func TestRandomTokensAreNoPlaceholders(t *testing.T) {
	s, d := New(true, nil), newDice()
	for range 1000 {
		for kind, tokens := range samples(d) {
			for _, token := range tokens {
				if count(s, []byte("k="+token)) != 1 {
					t.Fatalf("the %s %q passes", kind, token)
				}
			}
		}
	}
}

// The shortest tokens, and those of the smallest alphabets, are the likeliest to look typed.
func TestShortRandomTokensAreNoPlaceholders(t *testing.T) {
	s, r := New(true, nil), newDice().text
	for range 20_000 {
		for _, token := range []string{"glpat-" + r(20, urlSafe), "AKIA" + r(16, capitals+"234567"), "hf_" + r(34, capitals+smalls), "dapi" + r(32, hex)} {
			if count(s, []byte(token)) != 1 {
				t.Fatalf("%q passes", token)
			}
		}
	}
}

func TestFillerPassesAfterEveryPrefix(t *testing.T) {
	s := New(true, nil)
	for _, f := range formats() {
		shape, ok := f.shape.(*token)
		if !ok {
			continue
		}
		for _, filler := range []string{"x", "X", "a", "0", digits, smalls, "123"} {
			fill := func(r run) string { return r.lead + strings.Repeat(filler, r.least)[:r.least] }
			var body string
			for _, r := range shape.body {
				body += fill(r)
			}
			// In groups of five, 123 neither counts up nor repeats for long.
			if filler == "123" && f.kind == "1Password secret key" {
				continue
			}
			for _, anchor := range f.anchors {
				if text := fill(shape.head) + anchor + body; find(s, text) != nil {
					t.Errorf("%q matches", text)
				}
			}
		}
	}
}

func TestAMarkedTokenPassesInEveryFormat(t *testing.T) {
	s := New(true, nil)
	for _, tokens := range samples(newDice()) {
		for _, token := range tokens {
			for _, mark := range []string{"standin", "STANDIN", "StandIn", "EXAMPLE"} {
				for at := 0; at+len(mark) <= len(token); at += 3 {
					text := token[:at] + mark + token[at+len(mark):]
					// The mark may end a run, as in hexadecimal. What comes before it is then a token of its own.
					if got := find(s, text); got != nil && got[0].Start <= at && got[0].End >= at+len(mark) {
						t.Fatalf("%q matches", text)
					}
				}
			}
		}
	}
}

func TestPlaceholdersAndIdentifiersPass(t *testing.T) {
	s, r := New(true, nil), newDice().text
	texts := []string{
		"ghp_standin" + r(29, mixed), "sk-ant-api03-standin" + r(88, urlSafe), "sk-proj-" + r(140, urlSafe) + "StandIn",
		"AKIA" + r(9, capitals) + "EXAMPLE", "aws_secret_access_key = " + r(30, standard) + "EXAMPLEKEY",
		"aws_secret_access_key = " + strings.Repeat("x", 40), "AccountKey=" + strings.Repeat("A", 86) + "==",
		"ghp_" + strings.Repeat("x", 32) + r(4, mixed), "sk-ant-api03-" + r(6, mixed) + strings.Repeat("X", 89),
		"ghp_1234567890abcdefghijklmnopqrstuvwxyz", "sk-abc123def456ghi789jkl012mno345pqr678", "sk-a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6",
		"xoxb-1234567890-1234567890123-AbCdEfGhIjKlMnOpQrStUvWx", "hooks.slack.com/services/T" + r(8, capitals) + "/B000/" + strings.Repeat("X", 24),
		"ghp_PutYourOwnPersonalAccessTokenHere", "ghp_thisisnotasecretvalue1234567890123", "glpat-oauth2-token-for-ci-1",
		"hf_someverylongprotocolfieldnameinadissector", "hf_headerFieldForTheSessionDescription", "npm_installDependenciesForEveryWorkspacePackage",
		"hvs.registerDisplayControllerDriver()", "re_validate_internationalPhoneNumber",
	}
	for _, word := range placeholderWords {
		texts = append(texts, "ghp_"+word+r(30, mixed), "ghp_"+r(20, mixed)+strings.ToUpper(word)+r(9, mixed))
	}
	texts = append(texts, "AccountKey="+publishedKeys[0]+r(70, standard)+"==", "AccountKey="+publishedKeys[1]+r(70, standard)+"==",
		"AIza"+publishedKeys[2]+r(17, mixed), r(9, digits)+":AA"+publishedKeys[3]+r(16, mixed))
	for _, text := range texts {
		if got := find(s, text); got != nil {
			t.Errorf("in %q: got %v", text, got)
		}
	}
}

func TestARealTokenCountsBesideAPlaceholder(t *testing.T) {
	s, r := New(true, nil), newDice().text
	for range 200 {
		token := "glpat-" + r(20, urlSafe)
		for _, text := range []string{
			token + strings.Repeat("x", 200), token + ".example.com", token + "-for-the-deployment-of-the-production-servers",
			token + " standin", "EXAMPLE_KEY=" + token, "ghp_standin" + r(29, mixed) + "," + token, "ghp_" + strings.Repeat("x", 36) + "-" + token,
		} {
			if got := find(s, text); len(got) != 1 || got[0].Kind != "GitLab token" {
				t.Fatalf("in %q: got %v", text, got)
			}
		}
	}
}

func TestOwnPatternsKnowNoPlaceholders(t *testing.T) {
	if got := find(New(true, own(`corp-\w+`)), "corp-standin"); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}
