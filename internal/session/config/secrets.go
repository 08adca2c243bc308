package config

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// SecretsIn gives the secrets key of the whole file. A stored file may have data for Rego under that name, which is no binding.
func SecretsIn(all strictyaml.Value) strictyaml.Value {
	secrets := all.Field("secrets")
	entries, _ := secrets.Entries() // anything but a mapping is such data
	isBinding := func(e strictyaml.Entry) bool {
		return e.Key == strings.ToUpper(e.Key) || e.Value.OneLine() == "show" || e.Value.Field("hosts").Given()
	}
	if !slices.ContainsFunc(entries, isBinding) {
		return strictyaml.Value{}
	}
	return secrets
}
