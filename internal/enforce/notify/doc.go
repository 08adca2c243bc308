// Package notify identifies the process behind a request, and tells a refused process why.
//
// EACCES carries no text, so the reason is written to the process's own standard error. That process is
// hostile, and is stuck in a request that only this server can answer, perhaps inside execve or a page
// fault. So nothing here may use the mount, and whatever could wait on the process runs in a worker that
// the handler can stop waiting for.
//
// Delivery is best effort: only the audit log is complete. The package needs Linux, and a /proc
// that belongs to the pid namespace in which the mount was made.
package notify
