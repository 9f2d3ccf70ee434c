package clone

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

const maxGitFiles, maxGitBytes = 5000, 16 << 20

// stateNames are the files and folders in .git that a state keeps. Config and hooks are never among them.
var stateNames = []string{
	"ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
	"BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES", "BISECT_EXPECTED_REV", "BISECT_ANCESTORS_OK", "BISECT_HEAD", "BISECT_FIRST_PARENT",
	"rebase-merge", "rebase-apply", "sequencer", "logs/refs/stash", "info/exclude", "info/attributes",
}

// The other names in [GitFiles].
const (
	refsFile     = "refs"          // "ID NAME" for each ref that differs from the checkout, with zeros for one that is deleted
	tagsFolder   = "tags/"         // the annotated tags among those, by ID
	unmergedFile = "unmerged"      // the index's conflicts
	intendedFile = "intent-to-add" // paths
	removedFile  = "removed-setup" // the set-up hook's files that the command has removed
	// The paths that have each of these flags in the index.
	assumeUnchanged, skipWorktree = "assume-unchanged", "skip-worktree"
)

// GitFiles is what git knows beside HEAD and the index's tree, by name: a merge or a rebase that is under way, the stash, other refs.
type GitFiles map[string][]byte

// IsGitFile reports whether [GitFiles] may have a name.
func IsGitFile(name string) bool {
	return strings.Count(name, "/") <= 2 && !slices.ContainsFunc(strings.Split(name, "/"), isOddName) &&
		(within(name, stateNames) || within(name, []string{refsFile, "tags", unmergedFile, intendedFile, removedFile, assumeUnchanged, skipWorktree}))
}

const (
	hexDigits = "0123456789abcdef"
	wordChars = hexDigits + "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
)

func isOddName(name string) bool {
	return name == "" || name[0] == '.' || name[0] == '-' || strings.Trim(name, wordChars+".-") != ""
}

func within(path string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(path+"/", name+"/") })
}

// WithoutHistory keeps only the files that name no object.
func (g GitFiles) WithoutHistory() GitFiles {
	maps.DeleteFunc(g, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "info/") })
	return g
}

func (g GitFiles) add(name string, content []byte) {
	if len(content) > 0 {
		g[name] = append(g[name], content...)
	}
}

// Merging lists the commits that HEAD is being merged with.
func (g GitFiles) Merging() (commits []oid.ID) {
	for digits := range strings.FieldsSeq(string(g["MERGE_HEAD"])) {
		if id, err := oid.Parse(digits); err == nil {
			commits = append(commits, id)
		}
	}
	return commits
}

// Unfinished names a git command that has stopped with more to do, if there is one.
func (g GitFiles) Unfinished() string {
	for _, sign := range [][2]string{
		{"rebase-apply/applying", "am"}, {"rebase-apply/next", "rebase"}, {"rebase-merge/head-name", "rebase"}, {"MERGE_AUTOSTASH", "merge --autostash"},
	} {
		if _, found := g[sign[0]]; found {
			return sign[1]
		}
	}
	if bytes.Count(g["sequencer/todo"], []byte("\n")) > 1 { // the first line is the commit at which it has stopped
		return "cherry-pick or revert"
	}
	return ""
}

// Refs lists the refs that the command has made, moved or deleted, other than its own branch.
func (g GitFiles) Refs() map[string]oid.ID { return parseRefs(g[refsFile]) }

func parseRefs(list []byte) map[string]oid.ID {
	refs := map[string]oid.ID{}
	for line := range strings.Lines(string(list)) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if id, err := oid.Parse(digits); err == nil && strings.HasPrefix(name, "refs/") {
			refs[name] = id
		}
	}
	return refs
}

// listRefs returns the refs as they are, and as the checkout had them.
func listRefs() (now, initial map[string]oid.ID, err error) {
	listed, err := git{lenient: true}.run("for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)")
	saved, _ := os.ReadFile(checkoutRefs) // without it, each ref counts as new
	return parseRefs(listed), parseRefs(saved), err
}

// differing gives the values that turn one set of refs into another, with zero for a deletion.
func differing(from, to map[string]oid.ID) map[string]oid.ID {
	changed := map[string]oid.ID{}
	for _, refs := range []map[string]oid.ID{from, to} {
		for name := range refs {
			if from[name] != to[name] {
				changed[name] = to[name]
			}
		}
	}
	return changed
}

// read takes the refs and the state files, and returns the tip of one branch apart.
func (g GitFiles) read(branch string) (tip oid.ID, err error) {
	now, initial, err := listRefs()
	if err != nil {
		return tip, err
	}
	changed := differing(initial, now)
	delete(changed, "refs/heads/"+branch)
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		g.add(refsFile, fmt.Appendln(nil, changed[name], name))
	}
	room := int64(maxGitBytes)
	for _, name := range stateNames {
		err := filepath.Walk(filepath.Join(gitDir, name), func(path string, info fs.FileInfo, err error) error {
			if err != nil || !info.Mode().IsRegular() || !IsGitFile(path[len(gitDir)+1:]) {
				return err
			}
			if room -= info.Size(); room < 0 || len(g) > maxGitFiles {
				return fmt.Errorf("%s takes git's state past the limit of %d MiB or %d files", path, maxGitBytes>>20, maxGitFiles)
			}
			g[path[len(gitDir)+1:]], err = os.ReadFile(path)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return tip, err
		}
	}
	if name := excludeFile[len(gitDir)+1:]; bytes.Equal(g[name], setupFile(excludeFile)) {
		delete(g, name)
	}
	return now["refs/heads/"+branch], nil
}

// hashesIn lists the words of a text that could be the name of an object, whole or cut short.
func hashesIn(text []byte) []string {
	words := strings.FieldsFunc(string(text), func(r rune) bool { return !strings.ContainsRune(wordChars, r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < 7 || len(word) > 40 || strings.Trim(word, hexDigits) != "" })
}

// named asks git which words of the files are commits and blobs. It adds the annotated tags to the files, since no tree can hold one.
func (g GitFiles) named() (named []oid.ID, err error) {
	var words []string
	for name, content := range g {
		if name != "FETCH_HEAD" { // which may name all of another repository's history, and is a convenience
			words = append(words, hashesIn(content)...)
		}
	}
	for slices.Sort(words); len(words) > 0; {
		found, err := git{stdin: []byte(strings.Join(slices.Compact(words), "\n") + "\n"), lenient: true}.run("cat-file", "--batch-check=%(objectname) %(objecttype)")
		if err != nil {
			return nil, err
		}
		words = nil
		for line := range strings.Lines(string(found)) {
			digits, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
			if id, _ := oid.Parse(digits); kind == "commit" || kind == "blob" {
				named = append(named, id)
			} else if kind == "tag" {
				if g[tagsFolder+digits], err = (git{}).run("cat-file", "tag", digits); err != nil {
					return nil, err
				}
				target, _, _ := bytes.Cut(g[tagsFolder+digits], []byte("\n"))
				words = append(words, hashesIn(target)...)
			}
		}
	}
	return named, nil
}

// flaggedPaths leaves out the files that are not on the disk, as in a sparse checkout.
func flaggedPaths(entries []indexEntry) map[string][]string {
	flagged := map[string][]string{}
	for _, e := range entries {
		if (e.tag == "h" || e.tag == "s") && exists(e.path) {
			flagged[assumeUnchanged] = append(flagged[assumeUnchanged], e.path)
		}
		if (e.tag == "S" || e.tag == "s") && exists(e.path) {
			flagged[skipWorktree] = append(flagged[skipWorktree], e.path)
		}
	}
	return flagged
}
