// Package placeholder serves the empty files and folders that a sandbox inside this one uses as mount points.
//
// A placeholder lives in memory until the session ends, and is left out of listings. The enforcer never sees it, so it is neither
// checked, logged nor kept in history. Once it is given content, it is materialized: the real file is created as any other is.
//
// A process can lie about its name, so nothing here lets a caller change the host: every such change goes through the enforcer.
//
// # Lock order
//
//  1. placeholderFile.mu
//  2. Backend.renameMu
//  3. the locks of package overlay, or table.mu. No call leaves this package while table.mu is held.
//
// Nothing sleeps or waits for a person under one of these locks. A directory's listing is invalidated under the first two,
// because the directory is named by its path, which a rename would change.
package placeholder
