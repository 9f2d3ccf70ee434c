package jailer

import (
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const pushToAPlace = "Push to a Place of your own instead: git push origin HEAD:my-change"

// checkRef applies the rules on who may move which ref.
func (j *judge) checkRef(u Update, forced bool) error {
	refuse := func(rule, message string) {
		j.report.add(Finding{Rule: rule, Ref: u.Ref, Commit: commitName(u.New), Message: message})
	}
	branch, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
	switch {
	case !j.checkNamespace(u):
	case strings.HasPrefix(u.Ref, refs.Tags) && !j.Pusher.Maintainer:
		refuse(ruleOwnership, "Only "+j.At.Home().Maintainer()+" may change a tag. Push without --tags or --follow-tags.")
	case strings.HasPrefix(u.Ref, refs.Tags) && u.Old.IsZero() && j.clashes(u):
		refuse(ruleOwnership, fmt.Sprintf("A branch is named %[1]s, and `git clone --branch %[1]s` would give that in place of the tag. "+
			"Promote or discard that Place first, or choose another name.", strings.TrimPrefix(u.Ref, refs.Tags)))
	case isBranch && (u.Old.IsZero() || !j.policy.protects(j.Push, branch)) && j.clashes(u):
		refuse(ruleOwnership, fmt.Sprintf("%s is the name of a tag, which must never lead to a Place. Choose another name: git push origin HEAD:refs/heads/my-change", branch))
	case strings.HasPrefix(u.Ref, refs.Notes) && u.New.IsZero():
		refuse(ruleOwnership, "A ref of notes cannot be deleted. Take its notes away with `git notes remove`, and push that.")
	case strings.HasPrefix(u.Ref, refs.Notes) && forced:
		refuse(ruleOwnership, "Notes only move forward. Fetch them, run `git notes merge`, and push again.")
	case isBranch && j.policy.protects(j.Push, branch):
		why, err := j.whyProtected(u, branch, forced)
		if why != "" {
			refuse(ruleProtected, why)
		}
		return err
	case isBranch && u.ForeignOwner != "":
		refuse(ruleOwnership, fmt.Sprintf("The Place %s belongs to %s. %s", branch, u.ForeignOwner, pushToAPlace))
	}
	return nil
}

// clashes reports whether an update would leave a branch and a tag with the same name.
func (j *judge) clashes(u Update) bool {
	if j.pushed == nil {
		j.pushed = make(map[string]object.ID, len(j.Updates))
		for _, other := range j.Updates {
			j.pushed[other.Ref] = other.New
		}
	}
	namesake := refs.Namesake(u.Ref)
	tip, moves := j.pushed[namesake]
	if !moves {
		tip = j.At.Get(namesake)
	}
	return !u.New.IsZero() && !tip.IsZero()
}

// assumedNamesakes keeps a branch and a tag that are judged at the same moment from both taking one name.
func (p Push) assumedNamesakes() map[string]object.ID {
	assumed := map[string]object.ID{}
	for _, u := range p.Updates {
		if namesake := refs.Namesake(u.Ref); namesake != "" && u.Old.IsZero() {
			assumed[namesake] = p.At.Get(namesake)
		}
	}
	return assumed
}

func (j *judge) checkNamespace(u Update) bool {
	for _, space := range []string{refs.Heads, refs.Tags, refs.Notes} {
		if strings.HasPrefix(u.Ref, space) {
			return true
		}
	}
	j.report.add(Finding{Rule: ruleOwnership, Ref: u.Ref, Commit: commitName(u.New), Message: "Only branches, tags and notes can be pushed. " +
		"Name what to push, for example: git push origin 'refs/heads/*:refs/heads/*'"})
	return false
}

func (j *judge) whyProtected(u Update, branch string, forced bool) (string, error) {
	trunk := j.At.Trunk()
	switch {
	case !j.Pusher.Maintainer:
		return fmt.Sprintf("%s is protected. %s", branch, pushToAPlace), nil
	case branch != trunk && !j.policy.Protects(branch):
		if u.Old.IsZero() {
			return fmt.Sprintf("%s could be taken for the trunk, %s. Choose another name.", branch, trunk), nil
		}
		return "", nil // an import brought it, and a maintainer must be able to clear it away
	case u.New.IsZero():
		return branch + " is protected, so nobody may delete it. Take it out of the policy's protected list first, unless it is the trunk.", nil
	case forced:
		return branch + " is protected, so it only moves forward. Fetch it, merge or rebase, and push without --force.", nil
	case j.policy.DirectPush:
		return "", nil
	}
	// What is on the trunk has been promoted, so a release branch can still be cut from it.
	if reviewed, err := j.Objects.History().Reaches(j.At.TrunkTip(), u.New); reviewed || err != nil {
		return "", err
	}
	return fmt.Sprintf("%s is protected, and the policy turns direct_push off. %s", branch, pushToAPlace), nil
}
