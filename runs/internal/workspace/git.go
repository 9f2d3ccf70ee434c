package workspace

import (
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Git describes the .git that a command finds in its workspace.
type Git struct {
	Branch, Trunk  string
	Head, TrunkTip object.ID
	User           string
	Objects        []string // where the sandbox shows the history
}

// InitGit replaces the workspace's .git by a new one. It follows a Reset.
func (w *Workspace) InitGit(src object.Source, g Git) error {
	user := refs.Person(g.User, time.Time{})
	var exclude strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.Kept)) {
		exclude.WriteString("/" + literalGlob.Replace(name) + "\n")
	}
	files := map[string]string{
		// With minimal checks, the index needs no number that a user namespace changes.
		"config": fmt.Sprintf("[core]\n\trepositoryformatversion = 0\n\tcheckStat = minimal\n[gc]\n\tauto = 0\n[user]\n\tname = %q\n\temail = %q\n",
			user.Name, user.Email),
		"info/attributes":         "* -text -ident -working-tree-encoding\n", // since the forge takes files byte for byte
		"info/exclude":            exclude.String(),
		"objects/info/alternates": strings.Join(g.Objects, "\n") + "\n",
	}
	if !g.TrunkTip.IsZero() {
		files["packed-refs"] = fmt.Sprintf("%[1]s refs/heads/%[2]s\n%[1]s refs/remotes/origin/%[2]s\n", g.TrunkTip, g.Trunk)
	}
	return cmp.Or(w.in(func(root dir) error { return root.remove(gitDir) }), w.writeGit(files), w.SetHeads(src, g.Branch, Heads{Head: g.Head, On: g.Branch, Branch: g.Head}))
}

var literalGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

func (w *Workspace) writeIndex(src object.Source, tree object.ID) error {
	x := &index{src: src, data: []byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x00")}
	if err := x.add(tree, &w.root, ""); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(x.data[8:], x.count)
	w.indexed.tree, w.indexed.sum = tree, sha1.Sum(x.data)
	return w.writeGit(map[string]string{"index": string(append(x.data, w.indexed.sum[:]...))})
}

func (w *Workspace) writeGit(files map[string]string) error {
	return w.in(func(root dir) (err error) {
		for path, content := range files {
			err = cmp.Or(err, root.at(gitDir+"/"+path, dir.make, func(d dir, name string) error {
				return d.write(name, object.ModeFile, strings.NewReader(content))
			}))
		}
		return err
	})
}

// index is version 2 of gitformat-index(5). It has the times and sizes of the files that match
// HEAD, so that the first `git status` reads few of them.
type index struct {
	src   object.Source
	data  []byte
	count uint32
}

func (x *index) add(tree object.ID, f *folder, prefix string) error {
	entries, err := object.ReadTree(x.src, tree)
	if x.count > object.MaxPaths || len(prefix) > object.MaxPathLength {
		return object.ErrTooManyPaths
	}
	for _, e := range entries {
		onDisk := f.node(e.Name)
		if e.Mode == object.ModeDir {
			err = cmp.Or(err, x.add(e.ID, cmp.Or(onDisk.folder, &folder{}), prefix+e.Name+"/"))
			continue
		}
		if onDisk.Node != e.Node {
			onDisk = node{}
		}
		const second = int64(time.Second)
		start, s := len(x.data), onDisk.stamp
		for _, field := range [...]int64{s.changed / second, s.changed % second, s.modified / second, s.modified % second, 0, 0, int64(e.Mode), 0, 0, s.size} {
			x.data = binary.BigEndian.AppendUint32(x.data, uint32(field))
		}
		x.data = binary.BigEndian.AppendUint16(append(x.data, e.ID[:]...), uint16(min(len(prefix)+len(e.Name), 0xfff)))
		x.data = append(append(x.data, prefix...), e.Name...)
		x.data = append(x.data, make([]byte, 8-(len(x.data)-start)%8)...)
		x.count++
	}
	return err
}
