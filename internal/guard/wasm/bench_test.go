package wasm

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func BenchmarkJudge(b *testing.B) {
	for name, binary := range map[string][]byte{"example": testbed.ExampleGuard(b), "no JSON": testbed.FaultyGuard(b), "constant": answering(allow).binary()} {
		m := load(b, binary)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := m.Judge(writing("internal/fsops/open_linux.go"))
				testbed.Must(b, err)
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	binary := testbed.ExampleGuard(b)
	for name, cache := range map[string]string{"compiled": "", "cached": b.TempDir()} {
		once := func() {
			m, err := Load(binary, cache)
			testbed.Must(b, err)
			m.Close()
		}
		once()
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				once()
			}
		})
	}
}

func BenchmarkFreshInstance(b *testing.B) {
	m := load(b, testbed.ExampleGuard(b))
	for b.Loop() {
		i, err := m.pool.code.start()
		testbed.Must(b, err)
		i.close()
	}
}
