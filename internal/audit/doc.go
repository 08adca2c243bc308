// Package audit writes and reads the log of decisions: JSON Lines, one record for each.
//
// A record is in the file when [Log.Append] returns, so it survives the server's death. It is not synced,
// so it may not survive the machine's. The one exception is a repeat of a refusal that is already in the
// file, which is counted in memory for up to a second.
//
// A session's lines form a chain: each holds the hash of the one before. Some lines are seals, which are signed and so
// authenticate every line before them. [Read] skips seals, and [Verify] checks them. Seals prove nothing against someone
// who can read the signing key.
package audit
