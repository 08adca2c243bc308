// Package held serves the files that exist for the sandbox alone, in front of the enforcer. There are two kinds.
//
// A placeholder is an empty file or folder that a sandbox inside this one uses as a mount point. It lives in
// memory until the session ends, and is left out of listings. The enforcer never sees it, so it is neither checked,
// logged nor kept in history. Once it is given content, it is materialized: the real file is created through the enforcer.
//
// A private file is a settings file in the root of which the sandbox has its own copy, in a tree that lasts between
// runs. A second enforcer stands in front of that tree, so the policy applies to the copy as it would to the host's file.
//
// A process can lie about its name, so nothing here lets a caller change the host: every such change goes through the enforcer.
//
// # Lock order
//
//  1. placeholderFile.mu
//  2. Backend.renameMu
//  3. the enforcer's locks, or table.mu. No call leaves this package while table.mu is held.
//
// Nothing sleeps or waits for a person under one of these locks. A directory's listing is invalidated under the first two,
// because the directory is named by its path, which a rename would change.
package held
