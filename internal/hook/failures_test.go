package hook

import "testing"

func TestTheSubjectOfAnErrorMessageIsFound(t *testing.T) {
	for line, want := range map[string]failure{
		"cat: /mnt/a.txt: No such file or directory":                      {path: "/mnt/a.txt"},
		"ls: cannot access '../other app': No such file or directory":     {path: "../other app"},
		"mkdir: cannot create directory ‘/opt/x’: Read-only file system":  {path: "/opt/x", readOnly: true},
		"/bin/sh: line 1: /etc/hosts: Read-only file system":              {path: "/etc/hosts", readOnly: true},
		"sh: 1: cd: can't cd to /mnt/x":                                   {path: "/mnt/x"},
		"sh: 1: /mnt/tool: not found":                                     {path: "/mnt/tool"},
		"FileNotFoundError: [Errno 2] No such file or directory: '/m/x'":  {path: "/m/x"},
		"Error: EROFS: read-only file system, open '/usr/x'":              {path: "/usr/x", readOnly: true},
		"java.io.FileNotFoundException: /m/x (No such file or directory)": {path: "/m/x"},
		"open ~/x: no such file or directory":                             {path: "~/x"},

		"cat: src/a.txt: No such file or directory":       {},
		"/bin/sh: line 1: a.txt: Read-only file system":   {},
		"GET /api/users: not found, status 404":           {},
		"the page https://example.test/a does not exist":  {},
		"cat: /etc/shadow: Permission denied":             {},
		"unbalanced ' quote: No such file or directory (": {},
	} {
		got, _ := failureIn(line)
		if got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}
