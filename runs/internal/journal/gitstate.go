package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
)

// What the tree of a step's git state holds.
const (
	indexTree   = "index"         // the tree that is staged
	stateTree   = "state"         // the rest, which follows
	filesPrefix = "git/"          // git's own files
	blobsPrefix = "blobs/"        // the new blobs that those name
	namedFile   = "named-objects" // each object that they name, a line for each
)

const maxGitState = 32 << 20

// ErrPurged means that git's state names an object that a purge has rewritten or erased.
var ErrPurged = errors.New("a purge has dropped git's state")

// GitState is what a step left in .git, beside HEAD.
type GitState struct {
	Index object.ID
	Files clone.GitFiles
	Named []object.ID
}

// Put stores the state as a commit, whose parents are the new commits that it names. It also returns the tree
// of all but the index, for the Jailer. Both are zero for an empty state.
func (g GitState) Put(repo *refs.Repo, objects *refs.Quarantine, signer refs.Signer) (commit, state object.ID, err error) {
	if g.Index.IsZero() && len(g.Files)+len(g.Named) == 0 {
		return commit, state, nil
	}
	file := func(content []byte) object.Node {
		return object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, content)}
	}
	paths, c := map[string]object.Node{}, object.Commit{Message: "Git's state in a run\n"}
	for name, content := range g.Files {
		if !clone.IsGitFile(name) {
			return commit, state, fault.New(fault.Invalid, "git's state cannot hold a file named %.100q", name)
		}
		paths[filesPrefix+name] = file(content)
	}
	var named []byte
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(g.Named), func(a, b object.ID) int { return slices.Compare(a[:], b[:]) })) {
		named = fmt.Appendln(named, id)
		if _, _, err := repo.Stat(id); err == nil {
			continue
		}
		if kind, _, _ := objects.Stat(id); kind == object.KindCommit {
			c.Parents = append(c.Parents, id)
		} else if kind == object.KindBlob {
			paths[blobsPrefix+id.String()] = object.Node{Mode: object.ModeFile, ID: id}
		}
	}
	paths[namedFile] = file(named)
	if state, err = objects.EditTree(object.EmptyTree, paths); err != nil {
		return commit, state, err
	}
	entries := []object.Entry{{Name: stateTree, Node: object.Node{Mode: object.ModeDir, ID: state}}}
	if !g.Index.IsZero() {
		entries = append(entries, object.Entry{Name: indexTree, Node: object.Node{Mode: object.ModeDir, ID: g.Index}})
	}
	c.Tree = objects.Put(object.KindTree, object.EncodeTree(entries))
	commit, err = objects.PutCommit(signer, c)
	return commit, state, err
}

// ReadGitState reads what [GitState.Put] stored. With [ErrPurged] it still returns the index, and the rules for what is ignored.
func ReadGitState(ctx context.Context, src object.Source, commit object.ID) (g GitState, err error) {
	tree, err := object.TreeOf(src, commit)
	if commit.IsZero() || err != nil {
		return g, err
	}
	index, indexErr := object.Lookup(src, tree, indexTree)
	state, stateErr := object.Lookup(src, tree, stateTree)
	files, err := (&object.Differ{Source: src}).Changes(ctx, state.ID)
	if err := errors.Join(indexErr, stateErr, err); err != nil {
		return g, err
	}
	g = GitState{Index: index.ID, Files: clone.GitFiles{}}
	room, purged := int64(maxGitState), false
	for _, file := range files {
		if strings.HasPrefix(file.Path, blobsPrefix) {
			continue
		}
		if _, size, _ := src.Stat(file.To.ID); size > room {
			return g, fault.New(fault.Limit, "git's state is past the limit of %d MiB", maxGitState>>20)
		}
		content, err := object.ReadAs(src, file.To.ID, object.KindBlob)
		if room -= int64(len(content)); err != nil {
			return g, err
		}
		if name, ok := strings.CutPrefix(file.Path, filesPrefix); ok {
			g.Files[name] = content
			continue
		}
		for digits := range strings.FieldsSeq(string(content)) {
			id, _ := object.ParseID(digits)
			_, _, missing := src.Stat(id)
			g.Named, purged = append(g.Named, id), purged || missing != nil
		}
	}
	if purged {
		return GitState{Index: g.Index, Files: g.Files.WithoutHistory()}, ErrPurged
	}
	return g, nil
}
