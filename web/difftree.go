package web

import (
	"html/template"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/web/internal/markup"
)

// fileTree is a folder of a diff's index.
type fileTree struct {
	Folders []*fileTree
	Files   []*fileView

	name string
}

// Name spells out any character that could disguise it.
func (t *fileTree) Name() template.HTML { return markup.Text(t.name) }

// Tree has the files of this page by their folders.
func (d *diffView) Tree() *fileTree {
	root := &fileTree{}
	for _, f := range slices.SortedFunc(slices.Values(d.Shown), func(a, b *fileView) int { return strings.Compare(a.Path, b.Path) }) {
		at, names := root, strings.Split(f.Path, "/")
		for _, name := range names[:len(names)-1] {
			if len(at.Folders) == 0 || at.Folders[len(at.Folders)-1].name != name {
				at.Folders = append(at.Folders, &fileTree{name: name})
			}
			at = at.Folders[len(at.Folders)-1]
		}
		at.Files = append(at.Files, f)
	}
	root.shorten()
	return root
}

// shorten shows a folder that holds nothing but another on one line with it.
func (t *fileTree) shorten() {
	for _, folder := range t.Folders {
		for len(folder.Files) == 0 && len(folder.Folders) == 1 {
			only := folder.Folders[0]
			*folder = fileTree{only.Folders, only.Files, folder.name + "/" + only.name}
		}
		folder.shorten()
	}
}
