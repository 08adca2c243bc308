package conversation

import (
	"errors"
	"path"
	"strings"
	"time"
)

// Codex resumes from an index of its rollouts, state_N.sqlite. It fills the index from the files once, when it
// creates it. So a later import sets that backfill to pending again, from the first rollout that changed.

// updateCodexIndex makes Codex index the rollouts in records.Unindexed when it next starts.
func (im *importer) updateCodexIndex() error {
	if len(im.records.Unindexed) == 0 {
		return nil
	}
	modified := map[string]time.Time{}
	// The backfill goes through the rollouts whose paths sort after this one.
	watermark := "sessions/~"
	for _, key := range im.records.Unindexed {
		record := im.records.Copies[key]
		info, err := im.Private.Lstat(record.Path)
		if err == nil {
			modified[record.ID] = info.ModTime()
			watermark = min(watermark, strings.TrimSuffix(record.Path, ".jsonl"))
		}
	}
	name := newestCodexIndex(listPrivate(im.Private, "."))
	if name != "" {
		index, err := openPrivateDatabase(im.Private, name)
		if err != nil {
			return err
		}
		err = index.transact(func(db *database) error {
			return requestBackfill(db, watermark, modified)
		})
		if err := errors.Join(err, index.Close()); err != nil {
			return err
		}
	}
	im.records.Unindexed = nil
	return nil
}

// newestCodexIndex returns the index with the highest N among names, or "" if there is none.
func newestCodexIndex(names []string) string {
	newest := ""
	for _, name := range names {
		isIndex, _ := path.Match("state_[0-9]*.sqlite", name)
		if isIndex && (len(name) > len(newest) || len(name) == len(newest) && name > newest) {
			newest = name
		}
	}
	return newest
}

func requestBackfill(db *database, watermark string, modified map[string]time.Time) error {
	// A backfill that has not finished keeps its own watermark if that is earlier, or NULL.
	err := db.exec(`UPDATE backfill_state SET status = 'pending',
		last_watermark = iif(status = 'complete', ?1, min(last_watermark, ?1))`, watermark)
	if err != nil {
		return err
	}
	// The backfill leaves alone the recency of a thread that it knows, and lists of threads are sorted by it.
	recency, err := db.query("SELECT 1 FROM pragma_table_info('threads') WHERE name = 'recency_at_ms'")
	if err != nil || len(recency) == 0 {
		return err
	}
	for id, at := range modified {
		err := db.exec("UPDATE threads SET recency_at = ?, recency_at_ms = ? WHERE id = ?", at.Unix(), at.UnixMilli(), id)
		if err != nil {
			return err
		}
	}
	return nil
}
