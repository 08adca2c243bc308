// Package held serves the files that exist for the sandbox alone, in front of the enforcer. There are two kinds.
//
// A placeholder is an empty file or folder that a sandbox inside this one uses as a mount point. It lives in
// memory until the session ends, and is left out of listings. The enforcer never hears of it, so it is neither judged,
// logged nor kept in history. Once it is given content, the real thing is made through the enforcer.
//
// A private file is a settings file in the root of which the sandbox has its own copy, in a tree that lasts between
// runs. A second enforcer stands in front of that tree, so the policy applies to the copy as it would to the host's file.
//
// A process can lie about its name, so no caller gains anything on the host here: every change to the host goes through the enforcer.
package held
