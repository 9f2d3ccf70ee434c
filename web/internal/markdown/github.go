package markdown

import (
	"net/url"
	"strings"
)

// GitHub shows a file at /OWNER/REPO/blob/REV/PATH, so a link that climbs two folders above the root, such as ../../issues,
// leads to another of the repository's pages.
var (
	// pagesLike have the like of a GitHub page, whatever follows its name.
	pagesLike = map[string]string{
		"issues": "/-/tasks", "pulls": "/-/places", "pull": "/-/places", "actions": "/-/runs", "releases": "/-/releases",
		"tags": "/-/refs?kind=tags", "branches": "/-/refs", "": "",
	}
	// pathsLike take the rest of the address as GitHub's do.
	pathsLike = map[string]string{
		"blob": "tree", "tree": "tree", "raw": "raw", "blame": "blame", "commits": "history", "commit": "commit", "compare": "compare", "archive": "archive",
	}
)

// aboveRoot gives the address for a clean path that starts one or two folders above the root, or "" if Bailey has nothing like it. An image must be a file.
func (r request) aboveRoot(target url.URL, image bool) string {
	name, rest, _ := strings.Cut(strings.TrimPrefix(target.Path+"/", "../"), "/")
	if name == ".." {
		name, rest, _ = strings.Cut(rest, "/")
	} else {
		name, rest = "blob", name+"/"+rest // on another branch
	}
	repo, _, _ := strings.Cut(r.links.Pages, "/-/")
	kind := pathsLike[name]
	if tag, ok := strings.CutPrefix(rest, "tag/"); ok && name == "releases" {
		kind, rest = name, tag
	}
	if image && (name == "blob" || name == "raw") {
		kind = "raw"
	} else if image {
		return ""
	}
	if page, ok := pagesLike[name]; ok && kind == "" {
		return repo + page
	} else if kind == "" {
		return ""
	}
	target.Path = strings.TrimRight("/-/"+kind+"/"+rest, "/")
	return repo + target.String()
}
