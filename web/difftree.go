package web

import (
	"html/template"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/web/internal/markup"
)

// fileTree is a file or a folder of a diff's index.
type fileTree struct {
	File    *fileView
	Entries []*fileTree // in order of path, as the diff has all but its risky and generated files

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
			if n := len(at.Entries); n == 0 || at.Entries[n-1].name != name || at.Entries[n-1].File != nil {
				at.Entries = append(at.Entries, &fileTree{name: name})
			}
			at = at.Entries[len(at.Entries)-1]
		}
		at.Entries = append(at.Entries, &fileTree{File: f, name: names[len(names)-1]})
	}
	root.shorten()
	return root
}

// shorten shows a folder that holds nothing but another on one line with it.
func (t *fileTree) shorten() {
	for _, entry := range t.Entries {
		for len(entry.Entries) == 1 && entry.Entries[0].File == nil {
			only := entry.Entries[0]
			entry.Entries, entry.name = only.Entries, entry.name+"/"+only.name
		}
		entry.shorten()
	}
}
