package jailer

import (
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func fixTrunkPolicy(at *refs.Snapshot) string {
	return at.Home().Maintainer() + " must push a corrected policy to the trunk"
}

var policyFile = File{Path: policy.Path, Checker: "bailey policy check", Check: func(saved []byte) policy.Mistakes {
	_, err := policy.Parse(saved)
	mistakes, _ := errors.AsType[policy.Mistakes](err)
	return mistakes
}}

// trunkPolicy is the policy in one commit. With mistakes, it holds the defaults.
type trunkPolicy struct {
	*policy.Policy
	commit   object.ID
	file     object.Node
	mistakes policy.Mistakes
}

func (j *Jailer) policyAt(at *refs.Snapshot) (*trunkPolicy, error) {
	known := j.latest.Load()
	if known != nil && known.commit == at.TrunkTip() {
		return known, nil
	}
	rules, err := readPolicy(j.repo, at.TrunkTip(), known)
	if err == nil {
		j.latest.Store(rules)
	}
	return rules, err
}

// readPolicy parses a commit's policy, unless it is the same file as known.
func readPolicy(src object.Source, commit object.ID, known *trunkPolicy) (*trunkPolicy, error) {
	file, err := policyFile.Find(src, commit)
	if err != nil {
		return nil, err
	}
	if known != nil && known.file == file {
		return &trunkPolicy{known.Policy, commit, file, known.mistakes}, nil
	}
	content, mistakes, err := policyFile.Read(src, file)
	if err != nil || mistakes != nil || !file.Exists() {
		return &trunkPolicy{policy.Default(), commit, file, mistakes}, err
	}
	parsed, err := policy.Parse(content)
	if mistakes, ok := errors.AsType[policy.Mistakes](err); ok {
		return &trunkPolicy{policy.Default(), commit, file, mistakes}, nil
	}
	return &trunkPolicy{parsed, commit, file, nil}, err
}

// protects also covers names that would pass for the trunk on a disk that ignores case, or stand in its way.
func (p *trunkPolicy) protects(push Push, branch string) bool {
	trunks := []string{push.At.Trunk()}
	if push.Trunk != "" {
		return branch == push.Trunk || p.Protects(branch)
	} else if !push.At.TrunkChosen() {
		trunks = append(trunks, "master")
	}
	name := strings.ToLower(branch) + "/"
	return p.Protects(branch) || slices.ContainsFunc(trunks, func(trunk string) bool {
		trunk = strings.ToLower(trunk) + "/"
		return strings.HasPrefix(name, trunk) || strings.HasPrefix(trunk, name)
	})
}
