package reach

import (
	"os"

	"github.com/sandboxfs/sandboxfs/internal/jail"
)

func (p *planner) addProfile() error {
	if p.Profile == nil {
		return nil
	}
	home, _ := os.UserHomeDir()
	for _, folder := range p.Profile.Folders {
		dir, _ := folder.Locate(home)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		p.add(jail.Grant{Path: resolve(dir), Access: jail.Layered, Layer: p.Store.Layer(dir)})
	}
	return nil
}
