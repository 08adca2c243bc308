//go:build wasip1

// Guard is an example of a WebAssembly guard. It keeps a tree fit to be checked
// out on Windows and macOS. docs/extending.md describes the interface. Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o portable.wasm ./examples/guard
package main

import (
	"strings"
	"unicode/utf8"
)

// longestPath leaves room for the checkout's own folder within Windows' 260 characters.
const longestPath = 200

func decide(r request) answer {
	made := r.To
	if made == "" && (r.Tool == "write" || r.Tool == "create_dir") {
		made = r.Path
	}
	switch {
	case r.To != r.Path && strings.EqualFold(r.To, r.Path):
		return answer{"deny", "the names differ only in case, which Windows and macOS do not tell apart", "keep the name, or choose a different one"}
	case utf8.RuneCountInString(made) > longestPath:
		return answer{"deny", "the path is too long for a checkout on Windows", "use 200 characters or fewer"}
	}
	return answer{Verdict: "allow"}
}

// main is never called, but Go needs one.
func main() {}
