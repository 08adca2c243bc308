package prune

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// pruneHomes removes the homes of roots that are gone, and the cache layers that have expired or exceed MaxLayerSize.
func (p *pruner) pruneHomes() {
	stores := slices.DeleteFunc(home.All(p.stateDir), func(s *home.Store) bool { return sessionstore.IsTrash(s.Name()) })
	slices.SortFunc(stores, func(a, b *home.Store) int { return a.LastUse().Compare(b.LastUse()) })
	var recent []*home.Store
	for _, s := range stores {
		switch {
		case time.Since(s.LastUse()) < p.Keep:
			recent = append(recent, s)
		case s.IsOrphan():
			// Even a home whose root is gone is kept until it expires, as the root may be on a disk that is not mounted.
			p.removeHome(s)
		default:
			p.removeCaches(s, reasonExpired)
		}
	}
	var total int64
	sizes := map[*home.Store]int64{}
	for _, s := range recent {
		sizes[s] = p.measure(s.CacheLayers()...)
		total += sizes[s]
	}
	for _, s := range recent {
		if total <= p.MaxLayerSize {
			break
		}
		removed := p.removeCaches(s, "layers are over "+strictyaml.SizeText(p.MaxLayerSize))
		if removed {
			total -= sizes[s]
		}
	}
}

func (p *pruner) removeHome(s *home.Store) {
	homes, _ := home.Folders(p.stateDir)
	item := Item{Kind: "home", Name: s.Root(), Size: p.sizeForReport(s.Parts()), Reason: "its root is gone"}
	s.IfUnused(func() { p.discard(item, homes, s.Parts()...) })
}

func (p *pruner) removeCaches(s *home.Store, reason string) bool {
	caches := s.CacheLayers()
	if len(caches) == 0 {
		return false
	}
	_, layers := home.Folders(p.stateDir)
	item := Item{Kind: "layers", Name: cmp.Or(s.Root(), s.Name()), Size: p.sizeForReport(caches), Reason: reason}
	return s.IfUnused(func() { p.discard(item, layers, caches...) })
}

func (p *pruner) sizeForReport(dirs []string) int64 {
	if p.Report == nil {
		return 0
	}
	return p.measure(dirs...)
}
