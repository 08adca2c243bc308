//go:build wasip1

// Faultyguard allows everything but a few names, on which it misbehaves.
// It does without encoding/json, which would double the time that it takes to load.
package main

import (
	"os"
	"strings"
	"time"
	"unsafe"
)

var (
	in    []byte
	out   string
	hoard [][]byte
)

//go:wasmexport buffer
func buffer(size uint32) unsafe.Pointer {
	in = make([]byte, size)
	return unsafe.Pointer(unsafe.SliceData(in))
}

//go:wasmexport judge
func judge(uint32) uint64 {
	_, path, _ := strings.Cut(string(in), `"path":"`)
	path, _, _ = strings.Cut(path, `"`)
	out = decide(path[strings.LastIndex(path, "/")+1:])
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(out))))<<32 | uint64(len(out))
}

func decide(name string) string {
	switch name {
	case "loop":
		for {
		}
	case "panic":
		panic("as asked")
	case "hog":
		for {
			hoard = append(hoard, make([]byte, 8<<20))
		}
	case "exit":
		os.Exit(0)
	case "sleep":
		time.Sleep(time.Hour)
	case "nap":
		time.Sleep(8 * time.Millisecond)
	case "nonsense":
		return "perhaps"
	case "ask":
		return `{"verdict":"ask","reason":"the test module asks"}`
	case "surroundings":
		return `{"verdict":"deny","reason":"` + surroundings() + `"}`
	}
	return `{"verdict":"allow"}`
}

func surroundings() string {
	seen := append(os.Environ(), os.Args...)
	for _, folder := range []string{".", "/"} {
		if _, err := os.Stat(folder); err == nil {
			seen = append(seen, folder)
		}
	}
	return strings.Join(append(seen, time.Now().UTC().Format("2006-01-02")), " ")
}

func main() {}
