package wasm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero/sys"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const maxStderr = 200

// stderrBuffer keeps the start of what a module writes to standard error, where a panic gives its message.
type stderrBuffer []byte

func (w *stderrBuffer) Write(text []byte) (int, error) {
	*w = append(*w, text[:min(len(text), maxStderr-len(*w))]...)
	return len(text), nil
}

// explain names the cause of a failed call. It tests for causes before their effects: a module that runs out of memory also traps.
func (i *instance) explain(err error) error {
	var words string
	if len(i.stderr) > 0 {
		words = "; it said: " + firstLine(string(i.stderr))
	}
	exit, exited := errors.AsType[*sys.ExitError](err)
	switch {
	case i.memory.refused:
		return fmt.Errorf("the module ran out of memory; the limit is %d MiB", memoryLimit>>20)
	case errors.Is(err, errSlept):
		return errSlept
	case errors.Is(err, errTimedOut):
		return errTimedOut
	case exited:
		return fmt.Errorf("the module exited with status %d%s", exit.ExitCode(), words)
	}
	return fmt.Errorf("the module trapped: %s%s", strings.TrimPrefix(firstLine(err.Error()), "wasm error: "), words)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return quote.Line(line)
}
