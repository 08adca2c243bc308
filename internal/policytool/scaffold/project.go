package scaffold

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/hook"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/policy"
)

// SetUp writes a project's policy and, if agent is not empty, installs that harness's hook. It calls say with a message
// for each step.
func SetUp(dir, agent string, say func(string)) error {
	project, err := projectroot.Find(dir)
	if err != nil {
		return err
	}
	root := project.Root
	if project.Start != "." {
		say("the project's root is " + quote.Name(root))
	}
	// Install the hook first, so that no policy is written if the harness's settings cannot be read.
	var more string
	if agent != "" {
		more = hookGuards
		if err := addHook(root, agent, say); err != nil {
			return err
		}
	}
	switch err := writePolicy(root, more); {
	case err == nil:
		say("wrote " + policy.RootFile + "; read its suggestions, then try 'sandboxfs inspect --tree'")
	case !errors.Is(err, fs.ErrExist):
		return err
	case agent == "":
		return fmt.Errorf("%s exists already, and is left as it is; edit it, or remove it to start again", policy.RootFile)
	default:
		say("kept the existing " + policy.RootFile + "; the hook judges command lines only if it has shell_command under guards")
	}
	return nil
}

func addHook(root, agent string, say func(string)) error {
	harness, err := hook.Find(agent)
	if err != nil {
		return err
	}
	switch changed, err := harness.Install(root); {
	case err != nil:
		return err
	case !changed:
		say(harness.Settings + " has the hook already")
	case harness.Trust != "":
		say("added the hook to " + harness.Settings + "; " + harness.Trust)
	default:
		say("added the hook to " + harness.Settings)
	}
	return nil
}
