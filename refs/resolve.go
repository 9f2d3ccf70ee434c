package refs

import (
	"context"
	"regexp"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

var (
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
	ancestry     = regexp.MustCompile(`^([^~^]*)((?:[~^][0-9]{0,6}){0,16})$`)
)

// Resolve finds the commit that a person means by a branch, a tag, HEAD or a hash, with any ~N or ^N after it.
func (r *Repo) Resolve(ctx context.Context, at *Snapshot, revision string) (object.ID, error) {
	unknown := fault.New(fault.NotFound, "the repository has no such branch, tag or commit").
		Hint("give a branch, a tag or the hash of a commit that has been pushed")
	parts := ancestry.FindStringSubmatch(revision)
	if parts == nil {
		return object.ID{}, unknown
	}
	start, steps := parts[1], parts[2]
	if id := at.named(start); !id.IsZero() {
		start = id.String()
	}
	if !abbreviation.MatchString(start) {
		return object.ID{}, unknown
	}
	id, err := object.ParseID(start)
	if err != nil || steps != "" {
		out, err := r.storage.git.Output(ctx, gitexec.Command{
			Dir: r.dir, Args: []string{"cat-file", "--batch-check=%(objectname)"}, Stdin: strings.NewReader(start + steps + "\n"),
		})
		if err != nil {
			return object.ID{}, err
		}
		id, _ = object.ParseID(strings.TrimSpace(string(out))) // "missing" and "ambiguous" leave it zero
	}
	id, kind, _, err := object.Peel(r, id)
	if object.IsMissing(err) || (err == nil && kind != object.KindCommit) {
		return object.ID{}, unknown
	}
	return id, err
}

func (s *Snapshot) named(name string) object.ID {
	if name == "HEAD" {
		return s.TrunkTip()
	}
	for _, ref := range []string{Heads + name, Tags + name, name} {
		if id := s.Get(ref); !id.IsZero() && !strings.HasPrefix(ref, Hidden) {
			return id
		}
	}
	return object.ID{}
}

// PeelTag returns what a ref finally points to. Every poll asks this of every tag, so it remembers.
func (r *Repo) PeelTag(ref string, id object.ID) (object.ID, error) {
	if !strings.HasPrefix(ref, Tags) {
		return id, nil
	}
	if target, ok := r.peeled.Load(id); ok {
		return target.(object.ID), nil
	}
	target, _, _, err := object.Peel(r, id)
	if err == nil {
		r.peeled.Store(id, target)
	}
	return target, err
}
