package jailer

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs/object"
)

// File is a YAML file beside the policy that the forge reads from the trunk, and whose format is not the Jailer's.
type File struct {
	Path    string
	Checker string // the command that checks it offline
	Check   func(saved []byte) policy.Mistakes
}

// Find returns the file's place in a commit, which may be zero.
func (f File) Find(src object.Source, commit object.ID) (object.Node, error) {
	folder, err := object.LookupAt(src, commit, path.Dir(f.Path))
	if err != nil || !folder.Exists() {
		return object.Node{}, err
	}
	if folder.Mode != object.ModeDir { // a checkout may show a file there, which must not pass for an absent one
		return object.Node{Mode: object.ModeSymlink, ID: folder.ID}, nil
	}
	return object.Lookup(src, folder.ID, path.Base(f.Path))
}

// Read returns the file's content, none if it does not exist, or why it cannot be a file of its kind.
func (f File) Read(src object.Source, node object.Node) ([]byte, policy.Mistakes, error) {
	if !node.Exists() {
		return nil, nil, nil
	}
	if !node.IsFile() {
		return nil, policy.Mistakes{{Line: 1, Message: f.Path + " must be a plain file, not a link, folder or submodule, and its folder a real one"}}, nil
	}
	if _, size, err := src.Stat(node.ID); err != nil {
		return nil, nil, err
	} else if size > policy.MaxSize {
		return nil, policy.Mistakes{{Line: 1, Message: fmt.Sprintf("%s is larger than the limit of %d KiB", f.Path, policy.MaxSize>>10)}}, nil
	}
	saved, err := object.ReadAs(src, node.ID, object.KindBlob)
	return saved, nil, err
}

// otherNumber maps a file's name to its plural or singular, which are likely typing mistakes.
var otherNumber = map[string]string{"policy": "policies", "triggers": "trigger"}

// resembles reports whether a path was clearly meant to be the file's. One such as policy.yaml.example was not.
func (f File) resembles(name string) bool {
	folder, base := path.Split(name)
	if !strings.EqualFold(folder, path.Dir(f.Path)+"/") {
		return false
	}
	stem, ending, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(base), ".txt"), ".") // which some editors add unseen
	right := strings.TrimSuffix(path.Base(f.Path), ".yaml")
	return (stem == right || stem == cmp.Or(otherNumber[right], right)) && (ending == "yaml" || ending == "yml")
}

func (f File) renameIt() string {
	return "Bailey would not read this file. Rename it to " + f.Path + "."
}

// findMisnamed looks through a commit that lacks the file for one with a mistyped name. An import needs this, since its changes are not read.
func (j *judge) findMisnamed(f File, commit object.ID) error {
	tree, err := object.TreeOf(j.Objects, commit)
	if err != nil {
		return err
	}
	top, err := object.ReadTree(j.Objects, tree)
	for _, folder := range top {
		if folder.Mode != object.ModeDir || !strings.EqualFold(folder.Name, path.Dir(f.Path)) {
			continue
		}
		entries, err := object.ReadTree(j.Objects, folder.ID)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if name := folder.Name + "/" + e.Name; f.resembles(name) {
				j.report.add(Finding{Rule: ruleInvalidPolicy, Commit: commitName(commit), Path: name, Message: f.renameIt()})
			}
		}
	}
	return err
}

// touched finds the last change to the file, and the last change to a file with a mistyped name.
func (f File) touched(changes []edit) (last, misnamed edit) {
	for _, e := range changes {
		if rest, ok := strings.CutPrefix(e.Path, f.Path); (ok && (rest == "" || rest[0] == '/')) || e.Path == path.Dir(f.Path) {
			last = e
		} else if e.To.Exists() && f.resembles(e.Path) {
			misnamed = e
		}
	}
	return last, misnamed
}

// checkFormat refuses a file that would not parse once it reached the trunk.
func (j *judge) checkFormat(f File, tip object.ID, changes []edit) (touched bool, err error) {
	last, misnamed := f.touched(changes)
	if last.Path == "" && misnamed.Path == "" {
		return false, nil
	}
	node, err := f.Find(j.Objects, tip)
	if err != nil {
		return false, err
	}
	if misnamed.Path != "" && !node.Exists() {
		j.report.add(misnamed.finding(ruleInvalidPolicy, f.renameIt()))
	}
	// An agent's link in place of the folder is held as a sensitive path, and refused only if it is to land.
	if last.Path == "" || (last.Path == path.Dir(f.Path) && last.To.Exists() && !j.Pusher.Human() && !j.promoting) {
		return false, nil
	}
	saved, mistakes, err := f.Read(j.Objects, node)
	if err == nil && mistakes == nil {
		mistakes = f.Check(saved)
	}
	j.reportMistakes(f, last.commit, mistakes)
	return true, err
}

func (j *judge) reportMistakes(f File, commit object.ID, mistakes policy.Mistakes) {
	for _, m := range mistakes {
		j.report.add(Finding{Rule: ruleInvalidPolicy, Commit: commitName(commit), Path: f.Path, Line: m.Line,
			Message: strings.TrimSuffix(m.Message, ".") + ". Correct it; `" + f.Checker + " " + f.Path + "` shows when it is right."})
	}
}
