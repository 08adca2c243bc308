// Package audit writes and reads the log of decisions: JSON Lines, one record for each.
//
// A record is in the file when [Log.Append] returns, so it survives the server's death. It is not synced,
// so it may not survive the machine's. The one exception is a repeat of a refusal that is already in the
// file, which is counted in memory for up to a second.
package audit
