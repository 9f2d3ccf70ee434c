package clone

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

const gitlinkMode = "160000"

// status is what `git status` says.
type status struct {
	head       oid.ID // zero on a branch with no commit yet
	on         string
	changes    []change
	untracked  []string // a nested repository ends in a slash
	unusual    []indexEntry
	newFolders bool // there may be folders that the index lacks
}

// change is a tracked path that differs between HEAD, the index and the disk.
type change struct {
	path            string
	index, worktree byte   // git's letters, with a dot for no change
	submodule       string // "N..." for a file
	gone            bool   // from the disk
	stages          []byte // of a conflict, for `git update-index --index-info`
}

// readStatus has git look at the tracked files and for others at the same time.
func readStatus() (status, error) {
	listed := background(func() ([]indexEntry, error) {
		return unusualEntries(".", "--others", "--directory", "--exclude-standard")
	})
	items, err := git{}.list("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=no", "--ignore-submodules=none")
	entries, listErr := listed()
	if err = cmp.Or(err, listErr); err != nil {
		return status{}, err
	}
	s, err := parseStatus(items)
	if err != nil {
		return s, err
	}
	// Git does not list a folder that has the name of a tracked file.
	s.newFolders = slices.ContainsFunc(s.changes, func(c change) bool { return c.gone })
	for _, e := range entries {
		if e.tag == untrackedTag {
			s.untracked, s.newFolders = append(s.untracked, e.path), s.newFolders || strings.HasSuffix(e.path, "/")
		} else {
			s.unusual = append(s.unusual, e)
		}
	}
	if s.newFolders {
		s.untracked, err = git{}.list("ls-files", "-z", "--others", "--exclude-standard")
	}
	return s, err
}

// indexEntry is a path as `git ls-files -v --stage` prints it. An untracked one has only its tag.
type indexEntry struct{ tag, mode, id, path string }

const untrackedTag = "?"

// unusualEntries lists the submodules of a repository's index, the files that have a flag, and what more flags of ls-files add.
// Their paths start at that repository.
func unusualEntries(dir string, flags ...string) (entries []indexEntry, err error) {
	var out unusualLines
	err = git{stdout: &out}.do(append([]string{"-C", dir, "ls-files", "-z", "-v", "--stage"}, flags...)...)
	for _, line := range SplitPaths(out.kept[:out.whole]) {
		if tag, rest, _ := strings.Cut(line, " "); tag == untrackedTag {
			entries = append(entries, indexEntry{tag: tag, path: rest})
		} else {
			about, path, _ := strings.Cut(rest, "\t")
			fields := strings.Fields(about)
			entries = append(entries, indexEntry{tag, fields[0], fields[1], path})
		}
	}
	return entries, err
}

// unusualLines drops the lines of plain files and links as they come. In a large tree, keeping them took longer than git's own work.
type unusualLines struct {
	kept  []byte
	whole int // how much of that is whole lines
}

func (u *unusualLines) Write(p []byte) (int, error) {
	for part := range bytes.SplitAfterSeq(p, []byte{0}) {
		if u.kept = append(u.kept, part...); !bytes.HasSuffix(part, []byte{0}) {
			continue
		}
		if line := u.kept[u.whole:]; bytes.HasPrefix(line, []byte("H 10")) || bytes.HasPrefix(line, []byte("H 12")) {
			u.kept = u.kept[:u.whole]
		}
		u.whole = len(u.kept)
	}
	return len(p), nil
}

// checkRuleFiles refuses rules that only the command's sandbox can read, since git would take the files that they keep private.
func checkRuleFiles() error {
	settings, _ := git{}.list("config", "-z", "--get-regexp", `^core\.(excludes|attributes)file$`, "^/(tmp|dev/shm)/") // it fails if there is none
	if len(settings) > 0 {
		return fmt.Errorf("the setting %s names a temporary file, which is not kept; put it in the home, or use .git/info/exclude", strings.ReplaceAll(settings[0], "\n", "="))
	}
	return nil
}

// outermostUntracked names a folder that an index lacks, even an empty one, and nothing in it.
func outermostUntracked(index git) ([]string, error) {
	return index.list("ls-files", "-z", "--others", "--directory", "--exclude-standard")
}

// parseStatus reads version 2 of the porcelain format of git-status(1).
func parseStatus(items []string) (s status, err error) {
	for _, item := range items {
		switch kind, rest, _ := strings.Cut(item, " "); kind {
		case "#":
			if digits, ok := strings.CutPrefix(rest, "branch.oid "); ok && digits != "(initial)" {
				if s.head, err = oid.Parse(digits); err != nil {
					return s, err
				}
			} else if name, ok := strings.CutPrefix(rest, "branch.head "); ok && name != "(detached)" {
				s.on = name
			}
		default:
			c, ok := parseChange(kind, rest)
			if !ok {
				return s, fmt.Errorf("git status printed %.200q", item)
			}
			s.changes = append(s.changes, c)
		}
	}
	return s, nil
}

// parseChange reads the states, the submodule's state, a mode for each version and the disk, a hash for each version, and the path.
func parseChange(kind, rest string) (c change, ok bool) {
	versions := map[string]int{"1": 2, "u": 3}[kind]
	count := 2*versions + 4
	fields := strings.SplitN(rest, " ", count)
	if versions == 0 || len(fields) != count || len(fields[0]) != 2 || len(fields[1]) != 4 {
		return c, false
	}
	const absent = "000000"
	modes, hashes := fields[2:3+versions], fields[3+versions:count-1]
	c = change{path: fields[count-1], index: fields[0][0], worktree: fields[0][1], submodule: fields[1]}
	c.gone = modes[versions] == absent && c.worktree != '.'
	for stage := 0; kind == "u" && stage < versions; stage++ {
		if modes[stage] != absent {
			c.stages = fmt.Appendf(c.stages, "%s %s %d\t%s\x00", modes[stage], hashes[stage], stage+1, c.path)
		}
	}
	return c, true
}
