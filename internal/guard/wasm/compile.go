package wasm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const pageSize = 64 << 10

// code is a compiled module.
type code struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	cache    wazero.CompilationCache // or nil
}

func compile(binary []byte, cache string) (*code, error) {
	binary, checkpoint, err := bound(binary)
	if err != nil {
		return nil, err
	}
	if cache != "" {
		// A cache that is damaged or cannot be written costs only time.
		if kept, err := wazero.NewCompilationCacheWithDir(cache); err == nil {
			if c, err := compileWith(binary, checkpoint, kept); err == nil {
				return c, nil
			}
		}
	}
	return compileWith(binary, checkpoint, nil)
}

func compileWith(binary []byte, checkpoint uint32, cache wazero.CompilationCache) (c *code, err error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	config := wazero.NewRuntimeConfig()
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	c = &code{runtime: wazero.NewRuntimeWithConfig(ctx, config), cache: cache}
	metered := checkingDeadline(ctx, func(index uint32) bool { return index == checkpoint })
	c.compiled, err = c.runtime.CompileModule(metered, binary)
	if err != nil {
		c.close()
		return nil, fmt.Errorf("%w: %s", errNotModule, firstLine(err.Error()))
	}
	if err := checkExports(c.compiled); err != nil {
		c.close()
		return nil, err
	}
	// Every WASI function checks the deadline, because it uses no fuel and can be asked to fill the whole memory.
	everyFunction := func(uint32) bool { return true }
	if _, err := wasi.Instantiate(checkingDeadline(ctx, everyFunction), c.runtime); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func checkExports(m wazero.CompiledModule) error {
	for _, want := range []struct {
		name   string
		result api.ValueType
	}{{"buffer", api.ValueTypeI32}, {"judge", api.ValueTypeI64}} {
		f := m.ExportedFunctions()[want.name]
		if f == nil || !slices.Equal(f.ParamTypes(), []api.ValueType{api.ValueTypeI32}) || !slices.Equal(f.ResultTypes(), []api.ValueType{want.result}) {
			return fmt.Errorf("the module does not export the function %s(i32) -> %s", want.name, api.ValueTypeName(want.result))
		}
	}
	if m.ExportedFunctions()["_start"] != nil && m.ExportedFunctions()["_initialize"] == nil {
		return errors.New("the module is a command; build it as a library, which in Go is -buildmode=c-shared")
	}
	memory := m.ExportedMemories()["memory"]
	if memory == nil {
		return errors.New("the module does not export its memory under the name memory")
	}
	if memory.Min() > memoryLimit/pageSize {
		return fmt.Errorf("the module starts with more memory than the limit of %d MiB", memoryLimit>>20)
	}
	return nil
}

// close frees the compiled module and all of its instances.
func (c *code) close() {
	_ = c.runtime.Close(context.Background())
	if c.cache != nil {
		_ = c.cache.Close(context.Background())
	}
}
