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

// timed is the context for one call. It needs no timer, as the module comes to look at the clock.
func timed() context.Context {
	return context.WithValue(context.Background(), deadlineKey{}, time.Now().Add(timeLimit))
}

// checkingDeadline has the chosen functions, among those compiled under ctx, end a call that is late.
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
