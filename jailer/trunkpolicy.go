package jailer

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const fixTrunkPolicy = "a maintainer must push a corrected policy to the trunk"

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
	tree, err := object.TreeOf(src, commit)
	if err != nil {
		return nil, err
	}
	file, err := object.Lookup(src, tree, policy.Path)
	if err != nil {
		return nil, err
	}
	if known != nil && known.file == file {
		return &trunkPolicy{known.Policy, commit, file, known.mistakes}, nil
	}
	parsed, err := parsePolicy(src, file)
	if mistakes, ok := errors.AsType[policy.Mistakes](err); ok {
		return &trunkPolicy{policy.Default(), commit, file, mistakes}, nil
	}
	return &trunkPolicy{parsed, commit, file, nil}, err
}

func parsePolicy(src object.Source, file object.Node) (*policy.Policy, error) {
	if !file.Exists() {
		return policy.Default(), nil
	}
	if !file.IsFile() {
		return nil, policy.Mistakes{{Line: 1, Message: "the policy must be a plain file, not a link, folder or submodule"}}
	}
	if _, size, err := src.Stat(file.ID); err != nil {
		return nil, err
	} else if size > policy.MaxSize {
		return nil, policy.Mistakes{{Line: 1, Message: fmt.Sprintf("the policy is larger than the limit of %d KiB", policy.MaxSize>>10)}}
	}
	content, err := object.ReadAs(src, file.ID, object.KindBlob)
	if err != nil {
		return nil, err
	}
	return policy.Parse(content)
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

// checkPolicy refuses a policy that would not parse once it reached the trunk.
func (t *trial) checkPolicy(tip object.ID, changes []edit) (touched bool, err error) {
	var last, misnamed edit
	for _, e := range changes {
		if e.Path == policy.Path || strings.HasPrefix(e.Path, policy.Path+"/") {
			last = e
		} else if e.To.Exists() && path.Dir(e.Path) == path.Dir(policy.Path) && isPolicyName(path.Base(e.Path)) {
			misnamed = e
		}
	}
	if last.Path == "" && misnamed.Path == "" {
		return false, nil
	}
	proposed, err := readPolicy(t.Objects, tip, t.policy)
	if err != nil {
		return false, err
	}
	if misnamed.Path != "" && !proposed.file.Exists() {
		t.report.add(misnamed.finding(ruleInvalidPolicy, "Bailey would not read this file. Rename it to "+policy.Path+"."))
	}
	if last.Path != "" {
		t.reportMistakes(last.commit, proposed.mistakes)
	}
	return last.Path != "", nil
}

func isPolicyName(name string) bool {
	return strings.EqualFold(name, "policy.yaml") || strings.EqualFold(name, "policy.yml")
}

func (t *trial) reportMistakes(commit object.ID, mistakes policy.Mistakes) {
	for _, m := range mistakes {
		t.report.add(Finding{Rule: ruleInvalidPolicy, Commit: commitName(commit), Path: policy.Path, Line: m.Line,
			Message: strings.TrimSuffix(m.Message, ".") + ". Correct it; `bailey policy check " + policy.Path + "` shows when it is right."})
	}
}
