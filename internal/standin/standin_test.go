package standin

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func mask(text string) string {
	masked, _ := Dotenv{Path: ".env", ChoiceFor: func(string) Choice { return Unbound }}.Mask([]byte(text))
	return strings.TrimPrefix(string(masked), notice)
}

func TestAStandInHasItsSecretsShape(t *testing.T) {
	for line, want := range map[string]string{
		"DEBUG=true":                  `DEBUG=true`,
		"export DB_PORT = 5432 # why": `export DB_PORT = 5432`,
		"LIMIT=10mb":                  `LIMIT=11mb`,
		"TZ=Europe/Paris":             `TZ=Europe/Paris`,
		"ORIGINS=http://localhost:1,https://a.com": `ORIGINS=http://localhost:1,https://standin.invalid`,
		"PIN=4821":                                  `PIN=1111`,
		"PASSWORD=production":                       `PASSWORD=standin\w{9}`,
		"K=sk_live_51Habcdefghijklmnopqrstu":        `K=sk_live_standin\w{17}`,
		"K=0f8fad5b-d9cb-469f-a165-70867728950e":    `K=\w{8}-\w{4}-4\w{3}-8\w{3}-\w{12}`,
		"K=ops@corp.com":                            `K=standin@example.invalid`,
		"K=https://hooks.slack.com/services/T/B/x":  `K=https://standin.invalid/1`,
		"K=http://localhost:3000/api":               `K=http://localhost:3000/api`,
		"K=mysql://me:p@ss/w@db:3306/x?password=pw": `K="mysql://me:standin\w+@db:3306/x\?password=standin\w+"`,
		"\uFEFFA=on\r\n\r\nB='two\r\nlines'\r":      `A=on\nB=standin\w+`,
	} {
		if got := mask(line + "\n"); !regexp.MustCompile(`^` + want + `\n$`).MatchString(got) {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func TestNoPartOfAValueOrACommentIsShown(t *testing.T) {
	pieces := []string{"\n", "\r\n", "\nKEY=", "\nexport K2=", " ", "#", `"`, "'", "\\", "hunter2 ", "://", "@", ":"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var text string
		for range 12 {
			text += pieces[random.IntN(len(pieces))]
		}
		if got := mask(text); strings.Contains(got, "hunter2") {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func TestMergeKeepsWhatTheHostHasChangedMeanwhile(t *testing.T) {
	base := mask("A=first\nB=second\nPORT=1\n")
	wanted := strings.Replace(base, "PORT=1", "PORT=2", 1) + "C=new\n"
	merged, err := Merge(".env", []byte(base), []byte(wanted), []byte("# note\r\nA=rotated\r\nPORT=1\r\nD=added"))
	if want := "# note\r\nA=rotated\r\nPORT=2\r\nD=added\r\nC=new\r\n"; err != nil || string(merged) != want {
		t.Errorf("got %q (%v)", merged, err)
	}
}

func TestMergeRefusesWhatWouldLoseAValue(t *testing.T) {
	const host = "PIN=482913\nCREDS={\"k\":1}\nHOOK=https://hooks.test/secret\nH=0123456789abcdef0123456789abcdef\nHIDDEN=\"a\":b\n"
	base := mask(host)
	for _, edit := range [][2]string{
		{"PIN=", "APP_PIN="}, {"CREDS=", "GCP_CREDS="}, {".invalid/1", ".invalid/1?wait=1"}, {"\nH=", "\nH=0x"}, {"PIN=", "HIDDEN=mine\nPIN="},
	} {
		if merged, err := Merge(".env", []byte(base), []byte(strings.Replace(base, edit[0], edit[1], 1)), []byte(host)); err == nil {
			t.Errorf("%q gave %q", edit, merged)
		}
	}
}

func TestAShellScriptKeepsItsSecretsAndGetsNewLines(t *testing.T) {
	const host = "export PATH=\"$HOME/bin\":$PATH\nexport VITE_A=1 DB=hunter2\nexport PUBLIC_URL=/x; export TOKEN=hunter2\nPORT=80\n"
	base := mask(host)
	merged, err := Merge(".envrc", []byte(base), []byte(base+"layout python\n"), []byte(host))
	if strings.Contains(base, "hunter2") || !strings.Contains(base, "PORT=80") || err != nil || string(merged) != host+"layout python\n" {
		t.Errorf("shown %q, and merged %q (%v)", base, merged, err)
	}
}

func TestEachLoginInAGitConfigHasItsOwnStandIn(t *testing.T) {
	const kept = "url = https://contoso-engineering@dev.test/contoso-engineering/p\nurl = ssh://a-very-long-user-name@host/x\nhelper = !echo password=$PW\n"
	masked, found := MaskGitConfig([]byte(kept + `url = https://x:hunter2a@host/a
		url = https://x:hunter2b@host/b
		proxy = bob:hunter2c@proxy:3128
		proxy = socks5://bob:hunter2d@proxy
		helper = "!f(){ echo password=hunter2e; };f"
		extraheader = AUTHORIZATION: basic hunter2f
		extraheader = X-Token: hunter2g`))
	standIns := map[string]bool{}
	for _, secret := range found {
		standIns[secret.StandIn] = true
	}
	if strings.Contains(string(masked), "hunter2") || !strings.HasPrefix(string(masked), kept) || len(standIns) != 7 {
		t.Errorf("got %d stand-ins in %s", len(standIns), masked)
	}
}
