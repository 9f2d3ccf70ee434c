package forge

import (
	"github.com/bailey-forge/bailey/forge/internal/starter"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// StarterFile is what [Init] did with one file.
type StarterFile = starter.Outcome

// Init gives the work tree that holds dir a policy, a set-up hook, a skill and a section in AGENTS.md. It overwrites nothing.
func Init(dir string) ([]StarterFile, error) { return starter.Write(dir) }

// CheckTriggers lists the mistakes in a file of triggers.
func CheckTriggers(path string) (policy.Mistakes, error) {
	saved, err := readFile(path, policy.MaxSize)
	if err != nil {
		return nil, fault.New(fault.NotFound, "%v", err).Hint("give the path of a trigger file, usually %s", triggers.Path)
	}
	return triggers.File.Check(saved), nil
}
