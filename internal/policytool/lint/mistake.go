package lint

import (
	"errors"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// Mistake returns the finding for a policy that failed to load. inText reports whether the policy's text is at fault.
func Mistake(err error) (f Finding, inText bool) {
	f = Finding{Severity: Error, Check: "invalid", Message: quote.Text(err.Error())}
	if e, ok := errors.AsType[*strictyaml.Error](err); ok {
		f.Source = quote.Text(fmt.Sprintf("%s:%d:%d", e.File, e.Line, e.Column))
		f.Message = quote.Text(e.Message)
		return f, true
	}
	return f, false
}
