package audit

import (
	"bytes"
	"slices"
	"testing"
)

func TestFollowingWaitsForHalfALineAndTakesTheLastWords(t *testing.T) {
	log := bytes.NewBufferString(`{"v":1,"seq":1}` + "\n" + `{"v":1,"s`)
	later := []string{"", `eq":2}`, "\n", `{"v":1,"seq":3}` + "\n"}
	var seen []uint64
	damaged, err := Read(Follow(log, func() (bool, error) {
		if len(seen) == 0 {
			t.Error("a whole record was held back while waiting")
		}
		log.WriteString(later[0])
		later = later[1:]
		return len(later) > 0, nil
	}), func(r *Record, _ []byte) error {
		seen = append(seen, r.Seq)
		return nil
	})
	if err != nil || damaged != 0 || !slices.Equal(seen, []uint64{1, 2, 3}) {
		t.Errorf("got records %v, %d damaged, %v", seen, damaged, err)
	}
}
