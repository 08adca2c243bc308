package mountplan

import (
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

var reachOf = map[jail.Access]query.Reach{
	jail.Readable: query.ReadOnly,
	jail.Fixed:    query.ReadOnly,
	jail.Writable: query.Full,
	jail.Served:   query.Full,
	jail.Layered:  query.Private,
	jail.Private:  query.Private,
}

// describe summarizes the plan for queries from inside the sandbox. It reveals no more than the sandbox's own mount table would.
func (p *planner) describe() *query.Confinement {
	c := &query.Confinement{Shared: p.Jail.Share, NoNetwork: p.Network == jail.NoNetwork, OwnNetwork: p.Network == jail.OwnNetwork}
	areas := map[string]query.Reach{"/proc": query.Scratch}
	for _, path := range append(jail.ScratchFolders(), append(jail.StandardDevices(), p.Devices...)...) {
		areas[path] = query.Scratch
	}
	for _, g := range p.Grants {
		if g.Access != jail.Symlink {
			areas[g.Path] = reachOf[g.Access]
		}
	}
	for _, home := range []string{hostpath.RealPath(p.home), hostpath.RealPath(p.accountHome)} {
		if areas[home] == query.Private {
			areas[home] = query.Home
		}
	}
	areas[p.Root] = query.Full
	for _, g := range p.Grants {
		if g.Access != jail.Symlink {
			continue
		}
		if hostpath.Within(g.Content, p.Root) {
			areas[g.Path] = query.Full
		} else if target, ok := p.grantAt(g.Content); ok {
			areas[g.Path] = areas[target.Path]
		}
	}
	for path, reach := range areas {
		c.Areas = append(c.Areas, query.Area{Path: quote.Text(path), Reach: reach})
	}
	for _, name := range p.withheld {
		c.Withheld = append(c.Withheld, quote.Text(name))
	}
	return c
}
