package jailer

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Step is what a run would store of its work in progress, under a hidden ref.
type Step struct {
	Objects *refs.Quarantine
	Files   object.ID   // a tree that the forge made from the workspace
	Known   []object.ID // trees that the repository has; a file that is the same in one of them is not new
	// The commits that the run has made are those from OldHead to Head.
	OldHead, Head object.ID
}

// Screening is what the Jailer refuses of a [Step].
type Screening struct {
	Findings []Finding
	Paths    []string // not masked, so never to be shown
	Commits  bool
}

// Screen applies the rules that protect the store, and none of those that protect a branch:
// only secret, file-size and malformed. What it passes can go through [Jailer.Admit].
func (j *Jailer) Screen(ctx context.Context, step Step) (s Screening, err error) {
	push := Push{At: j.repo.Snapshot(), Objects: step.Objects}
	if step.Head != step.OldHead {
		judged, err := j.try(ctx, push, func(t *trial, ctx context.Context) error { return t.screenCommits(ctx, step) })
		if err != nil {
			return s, err
		}
		s.Findings = slices.DeleteFunc(judged.Findings, func(f Finding) bool { return f.Rule == ruleUnsigned })
		s.Commits = len(s.Findings) > 0
	}
	judged, err := j.try(ctx, push, func(t *trial, ctx context.Context) (err error) {
		s.Paths, err = t.screenFiles(ctx, step)
		return err
	})
	if err != nil {
		return s, err
	}
	for _, f := range judged.Findings {
		f.Message = strings.ReplaceAll(f.Message, rewriteHistory, "from the workspace, or list it in .gitignore")
		s.Findings = append(s.Findings, f)
	}
	return s, nil
}

func (t *trial) screenCommits(ctx context.Context, step Step) error {
	w, err := t.workOf(ctx, "", span{t.At.TrunkTip(), step.OldHead, step.Head}, object.KindCommit)
	if err != nil {
		return err
	}
	for _, defect := range t.Objects.Defects() {
		t.malformed(defect.Object, defect.Problem)
	}
	w.waivers = t.waiversOf("", nil)
	return t.checkContent(ctx, w)
}

func (t *trial) screenFiles(ctx context.Context, step Step) (refused []string, err error) {
	changes, err := t.changes(ctx, step.Files, step.Known...)
	if err != nil {
		return nil, err
	}
	var special []edit
	for _, e := range new(commit).answerFor(changes) {
		if !e.To.Exists() {
			continue
		}
		findings, err := t.checkFile(ctx, e)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			t.report.add(f)
		}
		if len(findings) > 0 {
			refused = append(refused, e.Path)
		} else if mayConcernGit(e) {
			special = append(special, e)
		}
	}
	if len(special) == 0 {
		return refused, nil
	}
	before := len(t.Objects.Defects())
	if err := t.Objects.Inspect(ctx); err != nil {
		return nil, err
	}
	for _, defect := range t.Objects.Defects()[before:] {
		for _, e := range special {
			if e.To.ID == defect.Object || holdsPath(t.Objects, step.Files, defect.Object, e.Path) {
				t.report.add(e.finding(ruleMalformed, "Git rejects this: "+defect.Problem+". Remove it "+rewriteHistory+"."))
				refused = append(refused, e.Path)
			}
		}
	}
	return refused, nil
}

// mayConcernGit picks the few files worth a run of `git fsck`, which alone knows all the ways in which
// some file system spells .git or .gitmodules. The forge encodes the trees, so nothing else can be wrong.
func mayConcernGit(e edit) bool {
	for name := range strings.FieldsFuncSeq(e.Path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if e.To.IsFile() && slices.Contains([]string{".gitignore", ".gitkeep", ".github"}, name) {
			continue
		}
		plain := strings.Map(func(r rune) rune {
			if r > '~' {
				return -1
			}
			return r
		}, strings.ToLower(name))
		if strings.HasPrefix(plain, ".git") || strings.Contains(plain, "~") {
			return true
		}
	}
	return false
}

// holdsPath reports whether a tree is one of the folders on the way from root to a path.
func holdsPath(src object.Source, root, tree object.ID, path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if root == tree {
			return true
		}
		node, _ := object.Lookup(src, root, name) // the last is a file, which leads no further
		root = node.ID
	}
	return false
}
