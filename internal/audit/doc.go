// Package audit writes and reads the log of decisions: JSON Lines, one record for each.
//
// A record is in the file when [Log.Append] returns, so it survives the server's death. It is not synced,
// so it may not survive the machine's. The one exception is a repeat of a refusal that is already in the
// file, which is counted in memory for up to a second.
//
// A session's lines form a chain: each holds the hash of the one before. Among its records stand seals, lines
// that are signed and so vouch for all before them. [Read] passes over seals, and [Verify] checks them.
// They prove nothing against whoever can read the key.
package audit
