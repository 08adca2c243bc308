package vault

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

const bindingExample = "as in STRIPE_KEY: {hosts: [api.stripe.com]} or DATABASE_URL: show"

// Binding is what the user has said of one secret: that it is shown, or which hosts get it.
type Binding struct {
	IsShown bool
	Hosts   guard.Hosts
}

// Bindings are by the name of a variable, or of a key in a dotenv file.
type Bindings map[string]Binding

// Hosts gives every host that some secret is bound to.
func (all Bindings) Hosts() (hosts guard.Hosts) {
	for _, binding := range all {
		hosts = append(hosts, binding.Hosts...)
	}
	return hosts
}

// ReadBindings reads the values of secrets keys. A later entry for a name replaces an earlier one.
func ReadBindings(values ...strictyaml.Value) (Bindings, error) {
	bindings := Bindings{}
	for _, v := range values {
		if v.Given() && !v.Empty() && !v.IsMapping() {
			return nil, v.Errorf("secrets says what to do with each name, %s", bindingExample)
		}
		entries, err := v.Entries()
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if _, err := policy.ParseVariable(entry.Key); err != nil {
				return nil, entry.Errorf("%v", err)
			}
			binding, err := readBinding(entry.Value)
			if err != nil {
				return nil, err
			}
			bindings[entry.Key] = binding
		}
	}
	return bindings, nil
}

func readBinding(v strictyaml.Value) (b Binding, err error) {
	if !v.IsMapping() {
		// The value may be the secret itself, so the error does not repeat it.
		if text, _ := v.Text(); !strings.EqualFold(text, "show") {
			return b, v.Errorf("write where the secret may go, and not its value, %s", bindingExample)
		}
		return Binding{IsShown: true}, nil
	}
	fields, err := v.Fields("hosts")
	if err != nil {
		return b, err
	}
	for _, item := range fields["hosts"].List() {
		text, err := item.Text()
		if err != nil {
			return b, err
		}
		if text == "*" || strings.HasPrefix(text, "*:") {
			return b, item.Errorf("a secret that any host may get is no secret; name its hosts, or write show")
		}
		if err := b.Hosts.Add(text); err != nil {
			return b, item.Errorf("%v", err)
		}
	}
	if b.Hosts == nil {
		return b, v.Errorf("no host is named; add one, %s", bindingExample)
	}
	return b, nil
}
