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
	Head    object.ID
	On      string    // the branch that HEAD is on
	Branch  object.ID // the Place's
	Merging object.ID

	// During a rebase, or a merge that has put changes aside, the rest is as an abort would leave it.
	Suspended bool
	Stash     object.ID // the changes that were put aside
}

// rebaseFolders are those of git's two ways to rebase.
var rebaseFolders = []string{"rebase-merge", "rebase-apply"}

// Heads reads where git stands.
func (w *Workspace) Heads(branch string) Heads {
	h := Heads{Head: w.resolve("HEAD"), Branch: w.resolve(refs.Heads + branch), Stash: w.readID("MERGE_AUTOSTASH")}
	on := strings.TrimPrefix(w.readGit("HEAD"), "ref: ")
	h.Suspended = !h.Stash.IsZero()
	for _, folder := range rebaseFolders {
		if began := w.readID(folder + "/orig-head"); !began.IsZero() {
			h.Head, on, h.Suspended, h.Stash = began, w.readGit(folder+"/head-name"), true, w.readID(folder+"/autostash")
		}
	}
	if name, isBranch := strings.CutPrefix(on, refs.Heads); isBranch && refs.CheckName(on) == nil {
		h.On = name
	}
	if !h.Suspended {
		h.Merging = w.readID("MERGE_HEAD")
	}
	return h
}

func (w *Workspace) readID(name string) object.ID {
	id, _ := object.ParseID(w.readGit(name))
	return id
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
func (w *Workspace) SetHeads(src object.Source, branch string, h Heads) error {
	tree, err := object.TreeOf(src, h.Head)
	if err != nil {
		return err
	}
	files := map[string]string{"HEAD": h.Head.String() + "\n", refs.Heads + branch: h.Branch.String() + "\n"}
	if on := refs.Heads + h.On; h.On != "" && refs.CheckName(on) == nil { // which may be from a peer's record
		files["HEAD"], files[on] = "ref: "+on+"\n", files["HEAD"]
	}
	if !h.Merging.IsZero() {
		files["MERGE_HEAD"], files["MERGE_MSG"] = h.Merging.String()+"\n", "Merge the trunk into "+branch+"\n"
	}
	err = w.in(func(root dir) (err error) {
		for _, name := range append([]string{"MERGE_HEAD", "MERGE_AUTOSTASH"}, rebaseFolders...) {
			err = cmp.Or(err, root.at(gitDir+"/"+name, dir.make, dir.remove))
		}
		return err
	})
	return cmp.Or(err, w.writeIndex(src, tree), w.writeGit(files))
}
