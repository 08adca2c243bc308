package wasm

import (
	"context"
	"fmt"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

var errTimedOut = fmt.Errorf("the module ran out of time; the limit is %v", timeLimit)

type deadlineKey struct{}

// callContext returns the context for one call, which holds its deadline. No timer is needed, because the module's checkpoints read the clock.
func callContext() context.Context {
	return context.WithValue(context.Background(), deadlineKey{}, time.Now().Add(timeLimit))
}

// checkingDeadline returns a context for compiling. Each chosen function that is compiled with it aborts a call that is past its deadline.
func checkingDeadline(ctx context.Context, chosen func(index uint32) bool) context.Context {
	check := experimental.FunctionListenerFunc(func(ctx context.Context, _ api.Module, _ api.FunctionDefinition, _ []uint64, _ experimental.StackIterator) {
		if deadline, _ := ctx.Value(deadlineKey{}).(time.Time); time.Now().After(deadline) {
			panic(errTimedOut)
		}
	})
	return experimental.WithFunctionListenerFactory(ctx, experimental.FunctionListenerFactoryFunc(func(f api.FunctionDefinition) experimental.FunctionListener {
		if chosen(f.Index()) {
			return check
		}
		return nil
	}))
}
