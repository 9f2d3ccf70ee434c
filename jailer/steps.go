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
	Actor   string      // whose LFS uploads its files may point to
	Trees   []object.ID // of the run's files, such as those on the disk and those that are staged
	Known   []object.ID // trees that the repository has; a file that is the same in one of them is not new
	Others  []object.ID // commits with their history, and trees that are not the run's files
}

// Screening is what the Jailer refuses of a [Step].
type Screening struct {
	Findings []Finding
	Paths    []string // in the step's Trees; not masked, so never to be shown
	Others   bool

	lfs []*lfsObjects
}

// Screen applies the rules that protect the store, and none of those that protect a branch: only secret, file-size
// and malformed. What it passes can go through [Jailer.Admit], after [Screening.AdmitLFS].
func (j *Jailer) Screen(ctx context.Context, step Step) (s Screening, err error) {
	push := Push{At: j.repo.Snapshot(), Objects: step.Objects, Pusher: Pusher{Actor: refs.Actor{Name: step.Actor}}}
	others, err := j.judge(ctx, push, func(one *judge, ctx context.Context) error { return one.screenOthers(ctx, j.repo, step.Others) })
	if err != nil {
		return s, err
	}
	s.Findings = slices.DeleteFunc(others.Findings, func(f Finding) bool { return f.Rule == ruleUnsigned })
	s.Others = len(s.Findings) > 0
	files, err := j.judge(ctx, push, func(j *judge, ctx context.Context) (err error) {
		s.Paths, err = j.screenFiles(ctx, step)
		return err
	})
	if err != nil {
		return s, err
	}
	for _, f := range files.Findings {
		f.Message = strings.ReplaceAll(f.Message, rewriteHistory, "from the workspace, or list it in .gitignore")
		s.Findings = append(s.Findings, f)
	}
	s.lfs = []*lfsObjects{others.lfs, files.lfs}
	return s, nil
}

// AdmitLFS lets in the LFS objects of a step that has passed, so that a replay can check them out.
func (s Screening) AdmitLFS() error {
	for _, objects := range s.lfs {
		if err := objects.admit(); err != nil {
			return err
		}
	}
	return nil
}

// screenOthers walks back until it meets objects that the repository has, since their history has been judged already.
func (j *judge) screenOthers(ctx context.Context, stored object.Source, todo []object.ID) error {
	w, seen := &work{waivers: j.reader.waiversOf("", nil)}, map[object.ID]bool{{}: true}
	for todo = slices.Clone(todo); len(todo) > 0; todo = todo[1:] {
		id := todo[0]
		if _, _, missing := stored.Stat(id); seen[id] || missing == nil {
			continue
		}
		seen[id] = true
		kind, _, err := j.Objects.Stat(id)
		if err != nil {
			return err
		}
		var c *commit
		if kind == object.KindCommit {
			parsed, _ := object.ReadCommit(j.Objects, id) // if this fails, so does the call below
			todo = append(todo, parsed.Parents...)
			c, err = j.reader.commit(ctx, id)
		} else {
			c, err = j.reader.bareContent(ctx, id, kind)
		}
		if err != nil {
			return err
		}
		w.commits = append(w.commits, c)
	}
	for _, defect := range j.Objects.Defects() {
		j.malformed(defect.Object, defect.Problem)
	}
	return j.checkContent(ctx, w)
}

func (j *judge) screenFiles(ctx context.Context, step Step) (refused []string, err error) {
	known := slices.Clip(step.Known)
	for _, tree := range slices.DeleteFunc(slices.Clone(step.Trees), object.ID.IsZero) {
		changes, err := j.reader.changes(ctx, tree, known...)
		if err != nil {
			return nil, err
		}
		for _, e := range new(commit).editsOf(changes) {
			if !e.To.Exists() {
				continue
			}
			findings, err := j.checkFile(ctx, e)
			if err != nil {
				return nil, err
			}
			for _, f := range findings {
				j.report.add(f)
			}
			if len(findings) > 0 {
				refused = append(refused, e.Path)
			}
		}
		known = append(known, tree)
	}
	return refused, nil
}
