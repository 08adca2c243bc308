package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxLabels bounds, in bytes, what every record repeats.
const maxLabels = 4096

// Labels is a JSON object of texts, or empty. It stays encoded so that records can be compared.
type Labels string

// ParseLabels reads KEY=VALUE pairs.
func ParseLabels(pairs []string) (Labels, error) {
	var text []byte
	seen := map[string]bool{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" || !utf8.ValidString(pair) {
			return "", fmt.Errorf("%s is not a label; write KEY=VALUE, such as --label team=search", quote.Single(pair))
		}
		if seen[key] {
			return "", fmt.Errorf("the label %s is given twice; leave one out", quote.Single(key))
		}
		seen[key] = true
		text = quote.Text(key).AppendJSON(append(text, ','))
		text = quote.Text(value).AppendJSON(append(text, ':'))
	}
	if len(text) > maxLabels {
		return "", fmt.Errorf("the labels take more than %d bytes in each record; shorten them", maxLabels)
	}
	if len(text) == 0 {
		return "", nil
	}
	return Labels("{" + string(text[1:]) + "}"), nil
}

// UnmarshalJSON keeps the object as it is, on one line.
func (l *Labels) UnmarshalJSON(raw []byte) error {
	var compact bytes.Buffer
	err := json.Compact(&compact, raw)
	*l = Labels(compact.String())
	return err
}
