package policy

import "testing"

func TestAMistakeIsAnErrorWithItsPlaceAndFix(t *testing.T) {
	const rule = "rules:\n- path: a\n  "
	for _, c := range []struct{ text, place, fix string }{
		{"", "1:1", "empty"},
		{"# nothing\n", "1:1", "empty"},
		{"{}", "1:1", "empty"},
		{"- a", "1:1", "expected keys"},
		{"default:deny", "1:1", "colon and a space"},
		{"defualt: deny", "1:1", `did you mean "default"`},
		{"default: deyn", "1:10", `did you mean "deny"`},
		{"default:", "1:9", "missing"},
		{"default: [deny]", "1:10", "one value"},
		{"default: deny\nDefault: allow", "2:1", "duplicate key"},
		{"default: deny\n---\ndefault: allow", "2:1", "second YAML document"},
		{"extends:", "1:9", "names nothing"},
		{"extends: defalt", "1:10", `did you mean "default"`},
		{"extends: gone.yaml", "1:10", "no such file"},
		{"extends: ./", "1:10", "not a plain file"},
		{"extends: p.yaml", "1:10", "extends itself"},
		{rule + "readonly: true", "3:3", "write deny: [change]"},
		{rule + "deny: all", "3:9", "write change for every change"},
		{rule + "deny: read\n  except: /db/old", "4:11", `as "db/old"`},
		{rule + "denny: read", "3:3", `did you mean "deny"`},
		{rule + "deny: [read, delte]", "3:16", `did you mean "delete"`},
		{rule + "deny: read, write", "3:9", "in brackets"},
		{rule + "deny: read\n  deny: edit", "4:3", "duplicate key"},
		{rule + "deny:", "3:8", "no group or tool"},
		{rule + "allow:", "3:9", "no group or tool"},
		{rule + "deny: []", "2:3", "says nothing"},
		{rule + "hide: false", "2:3", "says nothing"},
		{rule + "hide: ture", "3:9", `did you mean "true"`},
		{rule + "deny: read\n  final:", "4:9", "missing"},
		{rule + "deny: read\n- deny: edit", "4:3", "no path"},
		{rule + "deny: read\n  except: /a", "4:11", "absolute"},
		{rule + "<<: {deny: read}", "3:3", "unknown key"},
		{rule + "deny: [“read”]", "3:10", "typographic"},
		{"rules:\n- path: a\ndeny: read", "3:1", "unknown key"},
		{"rules:\n- path: a/[b\n  deny: read", "2:9", "valid glob"},
		{"rules:\n- path: a, b\n  deny: read", "2:9", "in brackets"},
		{"rules:\n- path: |-\n    a\n    b\n  deny: read", "2:9", "line break"},
		{"rules:\n- path: !a b\n  deny: read", "2:9", "in quotes"},
		{"rules:\n- path: {a,b}\n  deny: read", "2:9", "in quotes"},
		{"rules:\n- path: “a/**”\n  deny: read", "2:9", "typographic"},
		{"rules:\n- path: *.pem\n  deny: read", "2:9", "needs quotes"},
		{"rules:\n- path: **/.env\n  deny: read", "2:9", "needs quotes"},
		{"rules:\n- path: [é, *.pem]\n  deny: read", "2:13", "needs quotes"},
		{"rules:\n- path: *_rsa\n  deny: read", "2:9", "needs quotes"},
		{"rules:\n- path: \"a\\keys\"\n  deny: read", "2:11", "separate folders"},
		{"rules:\n\t- path: a\n\t  deny: read", "2:1", "tab"},
		{"rules:\n- path: a\n\u00a0\u00a0deny: read", "3:1", "no-break space"},
		{"rules:\n- path: caf\xe9\n  deny: read", "2:12", "save the file as UTF-8"},
		{"rules: !!null x", "1:8", "expected keys"},
		{rules("path: a, deny: read, id: x", "path: b, deny: read, id: x"), "3:3", "already used at p.yaml:2"},
	} {
		t.Run(c.text, func(t *testing.T) {
			p, err := load(t, c.text)
			expectError(t, err, "p.yaml:"+c.place+": ", c.fix)
			if p != nil {
				t.Error("a policy came with the error")
			}
		})
	}
}

func TestNoSlipOfOneKeyLoosensARule(t *testing.T) {
	const text = "default: deny\nrules:\n- path: a\n  deny: [read]\n  final: true\n- path: a/b\n  allow: [read]\n"
	const firstPath = len("default: deny\nrules:\n- path: ")
	for i := range len(text) - 1 {
		if i == firstPath || i == firstPath-1 {
			continue // a slip in a pattern makes another pattern
		}
		dropped, doubled, swapped := text[:i]+text[i+1:], text[:i+1]+text[i:], text[:i]+text[i+1:i+2]+text[i:i+1]+text[i+2:]
		for _, slip := range []string{dropped, doubled, swapped} {
			if p, err := load(t, slip); err == nil {
				t.Run(slip, func(t *testing.T) { expect(t, Compile(p.Rules, p.Default), "deny read a/b", "deny read c") })
			}
		}
	}
}

func TestABadPatternsErrorHasWhatToWrite(t *testing.T) {
	for pattern, want := range map[string]string{
		`src\lib`: "'src/lib'", `.\src\**`: "'src/**'", `.*\.md$`: "'*.md'", `*.pem,*.key`: "['*.pem', '*.key']", `$PWD/src`: "'src'",
	} {
		_, err := load(t, rules("path: '"+pattern+"', deny: read"))
		expectError(t, err, "; write "+want+")")
	}
}
