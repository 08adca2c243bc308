package secrets

const (
	// maxTokenLen leaves room for tokens that carry claims, as PyPI's and Google's do.
	maxTokenLen = 4 << 10
	// sample is how much of a run is read before it is judged, which bounds the cost of a failure.
	sample = 64
	// minRandomLen is the least that shows whether a text is random.
	minRandomLen = 16
)

// run is between least and most bytes of an alphabet, after a fixed text.
type run struct {
	lead string
	alphabet
	least, most int
}

// atLeast is a run that takes all it can, as vendors lengthen their tokens without notice.
func atLeast(n int, a alphabet) run { return run{"", a, n, maxTokenLen} }

func exactly(n int, a alphabet) run { return run{"", a, n, n} }

// edges are the bytes that may not touch a token. A token with a common anchor excludes more of them.
type edges struct{ left, right alphabet }

// token is a secret made of an anchor and runs. Only the last run may go on
// past both its least length and sample, and only if the token has no right edge.
type token struct {
	edges
	head run
	body []run
}

func (t *token) around(data []byte, from, to int) (start, end int, ok bool) {
	start = t.head.before(data, from, t.head.most)
	if from-start < t.head.least {
		return 0, 0, false
	}
	if t.left.at(data, start-1) && !endsInEscape(data[:start]) {
		return 0, 0, false
	}
	var last run
	lastStart, end := to, to
	for _, last = range t.body {
		if !hasPrefix(data[end:], last.lead) {
			return 0, 0, false
		}
		lastStart = end + len(last.lead)
		end = last.after(data, lastStart, min(last.most, max(last.least, sample)))
		if end-lastStart < last.least {
			return 0, 0, false
		}
	}
	if t.right.at(data, end) || inBlob(data[:start]) {
		return 0, 0, false
	}

	// The random part is the last run, unless the head is longer or the token is written in short groups.
	random, text := last, data[lastStart:end]
	if t.head.least > last.least {
		random = t.head
		text = data[start:from]
	} else if last.most < minRandomLen {
		text = data[to:end]
	}
	if isPlaceholder(text, random.alphabet, random.least) {
		return 0, 0, false
	}

	end = last.after(data, end, last.most-(end-lastStart))
	// Leave out a final full stop, which ends the sentence and is no part of the token.
	return start, dot.before(data, end, 1), true
}
