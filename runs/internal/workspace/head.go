package workspace

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxRefsFile = 1 << 20

// Heads is what a workspace's .git claims. Each is zero if it names nothing.
type Heads struct {
	Head     object.ID // during a rebase, what it began from
	Branch   object.ID // the Place's, which HEAD need not be on
	Merging  object.ID
	Rebasing bool
}

// rebaseFolders are those of git's two ways to rebase.
var rebaseFolders = []string{"rebase-merge", "rebase-apply"}

// Heads reads where git stands.
func (w *Workspace) Heads(branch string) Heads {
	h := Heads{Head: w.resolve("HEAD"), Branch: w.resolve(refs.Heads + branch)}
	h.Merging, _ = object.ParseID(w.readGit("MERGE_HEAD"))
	for _, folder := range rebaseFolders {
		if began, err := object.ParseID(w.readGit(folder + "/orig-head")); err == nil {
			h.Head, h.Rebasing = began, true
		}
	}
	return h
}

func (w *Workspace) readGit(name string) string {
	data, _ := w.Read(gitDir+"/"+name, maxRefsFile) // a command may do as it likes with its .git
	return string(bytes.TrimSpace(data))
}

func (w *Workspace) resolve(ref string) object.ID {
	value := w.readGit(ref)
	if target, symbolic := strings.CutPrefix(value, "ref: "); symbolic {
		ref, value = target, w.readGit(target)
	}
	if value == "" {
		before, _, _ := strings.Cut(w.readGit("packed-refs")+"\n", " "+ref+"\n")
		value = before[strings.LastIndexByte(before, '\n')+1:]
	}
	id, err := object.ParseID(value)
	if err != nil {
		return object.ID{}
	}
	return id
}

// SetHeads ends any rebase, makes the index HEAD's tree, and leaves the files alone.
// HEAD is detached unless the branch is at the same commit.
func (w *Workspace) SetHeads(src object.Source, branch string, h Heads) error {
	tree, err := object.TreeOf(src, h.Head)
	if err != nil {
		return err
	}
	files := map[string]string{"HEAD": "ref: " + refs.Heads + branch + "\n", refs.Heads + branch: h.Branch.String() + "\n"}
	if h.Branch != h.Head {
		files["HEAD"] = h.Head.String() + "\n"
	}
	if !h.Merging.IsZero() {
		files["MERGE_HEAD"], files["MERGE_MSG"] = h.Merging.String()+"\n", "Merge the trunk into "+branch+"\n"
	}
	err = w.in(func(root dir) (err error) {
		for _, name := range append([]string{"MERGE_HEAD"}, rebaseFolders...) {
			err = cmp.Or(err, root.at(gitDir+"/"+name, dir.make, dir.remove))
		}
		return err
	})
	return cmp.Or(err, w.writeIndex(src, tree), w.writeGit(files))
}
