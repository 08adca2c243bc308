package audit

import (
	"strconv"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// recordStart begins every line. It cannot occur within a record, because every double quote in a value is escaped and
// every label's value is a string.
const recordStart = `{"v":1`

// MarshalJSON returns the record as the log holds it, without the hash of the previous line.
func (r Record) MarshalJSON() ([]byte, error) {
	return r.appendJSON(nil), nil
}

func (r *Record) appendJSON(b []byte) []byte { return append(r.appendFields(b), '}') }

// appendFields avoids encoding/json, whose reflection would be paid for every file created or deleted.
func (r *Record) appendFields(b []byte) []byte {
	b = strconv.AppendInt(append(b, `{"v":`...), int64(r.V), 10)
	b = strconv.AppendUint(append(b, `,"seq":`...), r.Seq, 10)
	b = appendTime(b, `,"time":`, r.Time)
	b = appendText(b, `,"session":`, r.Session)
	b = appendText(b, `,"verdict":`, r.Verdict)
	b = appendText(b, `,"op":`, r.Op)
	b = appendText(b, `,"group":`, r.Group)
	b = appendText(b, `,"tool":`, r.Tool)
	b = appendText(b, `,"path":`, r.Path)
	b = appendText(b, `,"to":`, r.To)
	b = appendText(b, `,"host":`, r.Host)
	b = appendText(b, `,"call":`, r.Call)
	b = appendText(b, `,"guard":`, r.Guard)
	b = appendText(b, `,"rule":`, r.Rule)
	b = appendText(b, `,"rule_id":`, r.RuleID)
	b = appendText(b, `,"source":`, r.Source)
	b = appendText(b, `,"reason":`, r.Reason)
	b = appendText(b, `,"alternative":`, r.Alternative)
	if r.Hidden {
		b = append(b, `,"hidden":true`...)
	}
	if r.Failed {
		b = append(b, `,"error":true`...)
	}
	if r.Irreversible {
		b = append(b, `,"not_reversible":true`...)
	}
	if r.Held {
		b = append(b, `,"held":true`...)
	}
	if r.Folded {
		b = append(b, `,"folded":true`...)
	}
	if r.Evidence != "" {
		b = append(append(b, `,"evidence":`...), r.Evidence...)
	}
	b = appendText(b, `,"request":`, r.Request)
	b = appendText(b, `,"event":`, r.Event)
	b = appendText(b, `,"by":`, r.By)
	b = appendNumber(b, `,"pid":`, r.PID)
	b = appendText(b, `,"command":`, r.Command)
	b = appendText(b, `,"policy":`, r.Policy)
	if r.Labels != "" {
		b = append(append(b, `,"labels":`...), r.Labels...)
	}
	b = appendNumber(b, `,"count":`, r.Count)
	if r.Enforced != nil {
		b = strconv.AppendBool(append(b, `,"enforced":`...), *r.Enforced)
	}
	return appendText(b, `,"flags":`, r.Flags.String())
}

func appendText[T ~string](b []byte, key string, text T) []byte {
	if text == "" {
		return b
	}
	return quote.Text(text).AppendJSON(append(b, key...))
}

func appendNumber(b []byte, key string, n int) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(append(b, key...), int64(n), 10)
}

// appendTime adds the milliseconds itself, since only the stock RFC 3339 layout has a fast path.
func appendTime(b []byte, key string, t time.Time) []byte {
	b = t.UTC().AppendFormat(append(append(b, key...), '"'), time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	return append(b[:len(b)-len("Z")], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z', '"')
}
