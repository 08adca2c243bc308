package toolconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
)

// gitCredentialKeys hold a credential or lead to one, though their names do not say so.
var gitCredentialKeys = []string{"http.extraheader", "http.cookiefile", "http.sslcert", "http.sslkey", "core.askpass"}

// CleanGit writes a config file from the entries that hold no credential and lead to none.
func CleanGit(entries []gitrepo.ConfigEntry) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`)
	var text []byte
	lastHeader := ""
	for _, e := range entries {
		value, isHarmless := cleanValue(e.Key, e.Value)
		isCredentialSetting := e.Section == "credential" || slices.Contains(gitCredentialKeys, e.Name())
		if !isHarmless || isCredentialSetting || secrets.HoldsCredential(e.Subsection) {
			continue
		}
		header := "[" + e.Section + "]"
		if e.Subsection != "" {
			header = `[` + e.Section + ` "` + escape.Replace(e.Subsection) + `"]`
		}
		if header != lastHeader {
			lastHeader = header
			text = fmt.Appendln(text, header)
		}
		written := escape.Replace(value)
		if strings.ContainsAny(value, "#;") || value != strings.TrimSpace(value) {
			written = `"` + written + `"`
		}
		text = fmt.Appendf(text, "\t%s = %s\n", e.Key, written)
	}
	return text
}
