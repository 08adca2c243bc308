package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"
)

var errSlept = errors.New("the module tried to sleep")

// instance is a running module, for one call at a time.
type instance struct {
	module        api.Module
	buffer, judge api.Function
	memory        memory
	// stderr and slept describe the current call.
	stderr stderrBuffer
	slept  bool
}

func (c *code) start() (*instance, error) {
	i := &instance{}
	// By default wazero gives a module no files, sockets, environment or arguments, and a fake clock and random source.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStderr(&i.stderr).WithNanosleep(i.sleep)
	module, err := c.runtime.InstantiateModule(experimental.WithMemoryAllocator(callContext(), &i.memory), c.compiled, config)
	// wazero treats an exit with status 0 as a successful start.
	if err == nil && module.IsClosed() {
		err = sys.NewExitError(0)
	}
	if err != nil {
		return nil, fmt.Errorf("on starting, %w", i.explain(err))
	}
	i.module = module
	i.buffer = module.ExportedFunction("buffer")
	i.judge = module.ExportedFunction("judge")
	return i, nil
}

// sleep never waits. It lets a short sleep return, because the Go runtime sleeps briefly before it prints a fatal error.
func (i *instance) sleep(nanoseconds int64) {
	i.slept = true
	if time.Duration(nanoseconds) > 10*time.Millisecond {
		panic(errSlept)
	}
}

func (i *instance) ask(r Request) (Answer, error) {
	request, err := json.Marshal(r)
	if err != nil {
		return Answer{}, err
	}
	i.stderr = i.stderr[:0]
	i.slept = false
	i.memory.refused = false
	ctx := callContext()
	stack := []uint64{uint64(len(request))}
	if err := i.buffer.CallWithStack(ctx, stack); err != nil {
		return Answer{}, i.explain(err)
	}
	if address := uint32(stack[0]); address == 0 || !i.module.Memory().Write(address, request) {
		return Answer{}, badAnswer("buffer gave no room for %d bytes", len(request))
	}
	stack[0] = uint64(len(request))
	if err := i.judge.CallWithStack(ctx, stack); err != nil {
		return Answer{}, i.explain(err)
	}
	if i.slept {
		return Answer{}, errSlept
	}
	address := uint32(stack[0] >> 32)
	size := uint32(stack[0])
	if size > maxAnswer {
		return Answer{}, badAnswer("%d bytes, where the limit is %d", size, maxAnswer)
	}
	answer, ok := i.module.Memory().Read(address, size)
	if !ok {
		return Answer{}, badAnswer("the answer lies outside its memory")
	}
	return parseAnswer(answer)
}

func (i *instance) close() { _ = i.module.Close(context.Background()) }
