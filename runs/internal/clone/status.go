package clone

import (
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const gitlinkMode = "160000"

// status is what `git status` says.
type status struct {
	head      object.ID // zero on a branch with no commit yet
	on        string
	changes   []change
	untracked []string // a nested repository ends in a slash
}

// change is a tracked path that differs between HEAD, the index and the disk.
type change struct {
	path            string
	index, worktree byte   // git's letters, with a dot for no change
	submodule       string // "N..." for a file
	gone            bool   // from the disk
	stages          []byte // of a conflict, for `git update-index --index-info`
}

func readStatus() (status, error) {
	items, err := git{}.list("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	if err != nil {
		return status{}, err
	}
	return parseStatus(items)
}

// parseStatus reads version 2 of the porcelain format of git-status(1).
func parseStatus(items []string) (s status, err error) {
	for _, item := range items {
		switch kind, rest, _ := strings.Cut(item, " "); kind {
		case "#":
			if digits, ok := strings.CutPrefix(rest, "branch.oid "); ok && digits != "(initial)" {
				if s.head, err = object.ParseID(digits); err != nil {
					return s, err
				}
			} else if name, ok := strings.CutPrefix(rest, "branch.head "); ok && name != "(detached)" {
				s.on = name
			}
		case "?":
			s.untracked = append(s.untracked, rest)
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
