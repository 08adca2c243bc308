package controlfs

import (
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/procstatus"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// viewFor returns the view for a process in the sandbox, which sees the tree at the path root.
func (b *Backend) viewFor(c vfs.Caller, root string) *inspect.View {
	enforcer := b.Enforcer()
	// A FUSE request does not carry the supplementary groups. A process that cannot be seen is taken to have none.
	status, _ := procstatus.Read(int(c.TID))
	asker := &inspect.Asker{
		UID:                       c.UID,
		Groups:                    append(status.Groups(), c.GID),
		OwnsAll:                   enforcer.SeemsToOwnAll(c),
		RecordDenial:              func(d authz.Decision) audit.Record { return enforcer.RecordDenial(c, authz.Search, d) },
		AuthorizeUnreadableSearch: func(d authz.Decision) *audit.Record { return enforcer.AuthorizeUnreadableSearch(c, d) },
	}
	return &inspect.View{Authorizer: enforcer.Authorizer(), Root: root, Asker: asker, Holds: b.FS}
}

// rulesView returns a view that shows only the rules that any process in the sandbox may know of.
func (b *Backend) rulesView() *inspect.View {
	return &inspect.View{Authorizer: b.Enforcer().Authorizer(), Asker: &inspect.Asker{}}
}
