package refs

import (
	"context"
	"regexp"
	"slices"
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
	ref, _ := s.findRef([]string{name})
	return s.Get(ref)
}

// findRef gives the full name of the ref that one of the names means, and which name that was. Both are empty if there is none.
//
// The order is that of gitrevisions(7), so a tag comes before a branch, and no Place can take over a tag's name.
// Only the trunk comes earlier than in git, so that a tag cannot take over the repository's front page either.
func (s *Snapshot) findRef(names []string) (ref, name string) {
	if slices.Contains(names, s.Trunk()) && !s.TrunkTip().IsZero() {
		return s.headTarget(), s.Trunk()
	}
	for _, prefix := range []string{"", "refs/", Tags, Heads} {
		for _, name := range names {
			if ref := prefix + name; !strings.HasPrefix(ref, Hidden) && !s.Get(ref).IsZero() {
				return ref, name
			}
		}
	}
	return "", ""
}

// SplitAddress splits REVISION/PATH, where the name of a branch or a tag may hold slashes too.
// A commit's hash is tried first, so that no new name can take over a link to a commit.
func (s *Snapshot) SplitAddress(address string) (revision, path string) {
	revision, path, _ = strings.Cut(address, "/")
	if _, notHash := object.ParseID(revision); notHash == nil {
		return revision, path
	}
	var names []string
	for end := range min(len(address), maxNameLength) + 1 {
		if end == len(address) || address[end] == '/' {
			names = append(names, address[:end])
		}
	}
	if _, name := s.findRef(names); name != "" {
		return name, strings.TrimPrefix(address[len(name):], "/")
	}
	return revision, path
}

// Revision is a branch's or a tag's short name or, if that would lead to another ref, its full name.
func (s *Snapshot) Revision(ref string) string {
	_, short, _ := strings.Cut(strings.TrimPrefix(ref, "refs/"), "/")
	if name, _ := s.SplitAddress(short); name != short {
		return ref
	}
	if found, _ := s.findRef([]string{short}); found != ref {
		return ref
	}
	return short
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
