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
	// These are what the call under way has done.
	stderr lastWords
	slept  bool
}

func (c *code) start() (*instance, error) {
	i := &instance{}
	// Left alone, wazero gives no file, socket, variable or argument, and a made-up clock and randomness.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStderr(&i.stderr).WithNanosleep(i.sleep)
	module, err := c.runtime.InstantiateModule(experimental.WithMemoryAllocator(timed(), &i.memory), c.compiled, config)
	// wazero takes an exit with status 0 for a good start.
	if err == nil && module.IsClosed() {
		err = sys.NewExitError(0)
	}
	if err != nil {
		return nil, fmt.Errorf("on starting, %w", i.explain(err))
	}
	i.module, i.buffer, i.judge = module, module.ExportedFunction("buffer"), module.ExportedFunction("judge")
	return i, nil
}

// sleep never waits. It lets a short sleep return, since Go takes one before it prints why it is dying.
func (i *instance) sleep(nanoseconds int64) {
	if i.slept = true; time.Duration(nanoseconds) > 10*time.Millisecond {
		panic(errSlept)
	}
}

func (i *instance) ask(r Request) (Answer, error) {
	request, err := json.Marshal(r)
	if err != nil {
		return Answer{}, err
	}
	i.stderr, i.slept, i.memory.refused = i.stderr[:0], false, false
	ctx, stack := timed(), []uint64{uint64(len(request))}
	if err := i.buffer.CallWithStack(ctx, stack); err != nil {
		return Answer{}, i.explain(err)
	}
	if address := uint32(stack[0]); address == 0 || !i.module.Memory().Write(address, request) {
		return Answer{}, nonsense("buffer gave no room for %d bytes", len(request))
	}
	stack[0] = uint64(len(request))
	if err := i.judge.CallWithStack(ctx, stack); err != nil {
		return Answer{}, i.explain(err)
	} else if i.slept {
		return Answer{}, errSlept
	}
	address, size := uint32(stack[0]>>32), uint32(stack[0])
	if size > longestAnswer {
		return Answer{}, nonsense("%d bytes, where the limit is %d", size, longestAnswer)
	}
	answer, ok := i.module.Memory().Read(address, size)
	if !ok {
		return Answer{}, nonsense("the answer lies outside its memory")
	}
	return parseAnswer(answer)
}

func (i *instance) close() { _ = i.module.Close(context.Background()) }
