package code

import (
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

// readmeExtensions are in order of preference.
var readmeExtensions = []string{".md", ".markdown", ".mdown", ".mkdn", ".rst", ".adoc", ".asciidoc", ".org", ".rdoc", ".textile", ".pod", ".txt", ""}

// findReadme gives the path of a folder's README, or "". For the root it looks where GitHub does: in .github, then in
// the root itself, and then in docs.
func findReadme(src object.Source, at located) (string, error) {
	folders := []string{at.path}
	if at.path == "" {
		folders = []string{".github", "", "docs"}
	}
	for _, folder := range folders {
		node := at.Node
		if folder != at.path {
			var err error
			if node, err = object.Lookup(src, at.ID, folder); err != nil {
				return "", err
			}
		}
		if node.Mode != object.ModeDir {
			continue
		}
		entries, err := object.ReadTree(src, node.ID)
		if err != nil {
			return "", err
		}
		for _, extension := range readmeExtensions {
			i := slices.IndexFunc(entries, func(e object.Entry) bool { return e.HasBlob() && strings.EqualFold(e.Name, "readme"+extension) })
			if i >= 0 {
				return followLink(src, at.commit, path.Join(folder, entries[i].Name), entries[i].Node)
			}
		}
	}
	return "", nil
}

// followLink gives the path of a file or, if that is a link to another of the commit's files, of that one.
func followLink(src object.Source, commit object.ID, name string, node object.Node) (string, error) {
	const maxTarget = 4096
	if node.IsFile() {
		return name, nil
	}
	if _, size, err := src.Stat(node.ID); err != nil || size > maxTarget {
		return "", err
	}
	target, err := object.ReadAs(src, node.ID, object.KindBlob)
	if err != nil {
		return "", err
	}
	name = path.Join(path.Dir(name), string(target))
	if node, err = object.LookupAt(src, commit, name); err != nil || !node.IsFile() || strings.HasPrefix(name, "../") {
		return "", err
	}
	return name, nil
}
