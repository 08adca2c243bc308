package sandbox

import (
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// predictedHolds says what a session would do with credential files, where there is no session.
type predictedHolds struct {
	*autorun.Finder
	tree     *tree.Tree
	pipeline *guard.Pipeline
}

func (h predictedHolds) IsPublic(path string) bool {
	if h.Finder.IsPublic(path) {
		return true
	}
	attr, err := h.tree.Stat(path)
	if err != nil {
		return standin.IsDotenv(path) && !guard.IsToolsCredential(path) // the answer is for a file that the host would have there
	}
	name := h.pipeline.CredentialName(path)
	if !attr.IsRegular() || attr.Size > standin.MaxFileSize || !standin.HasMask(name) || guard.IsToolsCredential(path) {
		return false
	}
	v, err := hold.Read(h.tree, path)
	_, _, hasMask := standin.MaskFile(standin.Dotenv{Path: name, ChoiceFor: func(string) standin.Choice { return standin.Unbound }}, v.Data)
	return err == nil && hasMask
}

func (predictedHolds) Prepare(string) {}
