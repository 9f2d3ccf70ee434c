package clone

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

const maxFolders = 1000

// SnapshotOptions say what a snapshot may leave out.
type SnapshotOptions struct {
	Base  oid.ID   // the commit that the run began with
	Known []oid.ID // commits and trees that the forge has, of which the first is the tree of the latest step
	// OnNode means that some of those may be only in the workspace's own objects, which the command can remove.
	OnNode bool
	// Final is for a command that has exited, so that nothing will be restored from the snapshot.
	Final bool
	// MaxFile is the size past which a file is not even read, unless a filter takes it. MaxTotal is for all that is read.
	MaxFile, MaxTotal int64
}

// Snapshot is one line of JSON.
type Snapshot struct {
	State     // with zero Files if they are those of Head
	Unmerged  []string
	Oversized []string // left as the index has them
	Stranded  []Stranded
	FromSetup []byte // if Final, the paths that git has come to track although only the set-up hook made them
	Packed    bool   // a pack follows the line, with the objects that the forge lacks
}

// Stranded is work in another repository, which no commit of this one can hold.
type Stranded struct{ Path, Problem string }

func (c Config) snapshot(options SnapshotOptions, out io.Writer) error {
	found, err := c.statusAfterRepair(options.Base)
	if err != nil {
		return nameFilter(err)
	}
	s := Snapshot{State: State{Head: found.head, On: found.on, Git: GitFiles{}}}
	branch := background(func() (oid.ID, error) { // while git stages, which takes only one core
		if err := checkRuleFiles(); err != nil {
			return oid.ID{}, err
		}
		return s.Git.read(c.Branch)
	})
	known := background(options.knownHere)
	index, err := s.takeFiles(found, options)
	if err != nil {
		return nameFilter(err)
	}
	if s.Branch, err = branch(); err != nil {
		return err
	}
	if options.Final {
		s.Named, err = s.Git.Merging(), s.findFromSetup(options.Base)
	} else {
		err = s.takeRest(found, index)
	}
	if err != nil {
		return err
	}
	tips := slices.DeleteFunc(append([]oid.ID{s.Head, s.Branch, s.Files, s.Index}, s.Named...),
		func(id oid.ID) bool { return id.IsZero() || slices.Contains(options.Known, id) })
	s.Packed = len(tips) > 0
	if err := json.NewEncoder(out).Encode(s); err != nil || !s.Packed {
		return err
	}
	bases, err := known()
	if err != nil {
		return err
	}
	if len(tips) == 1 && tips[0] == s.Files && len(bases) > 0 {
		return packChanges(out, bases[0], s.Files)
	}
	return packHistory(out, tips, bases)
}

// knownHere lists those of the known objects that git can read.
func (o SnapshotOptions) knownHere() ([]oid.ID, error) {
	if !o.OnNode {
		return o.Known, nil
	}
	missing, err := missingOf(o.Known)
	return slices.DeleteFunc(slices.Clone(o.Known), func(id oid.ID) bool { return slices.Contains(missing, id) }), err
}

// statusAfterRepair lets a command that has broken its .git lose only history.
func (c Config) statusAfterRepair(base oid.ID) (status, error) {
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		if err := c.create(base, nil); err != nil {
			return status{}, err
		}
		if err := (git{}).do("read-tree", "HEAD"); err != nil {
			return status{}, err
		}
	} else if info, err := os.Stat(configFile); err != nil || !info.Mode().IsRegular() {
		if err := writeFile(configFile, c.text()); err != nil {
			return status{}, err
		}
	}
	if err := os.MkdirAll(privateDir, 0o755); err != nil {
		return status{}, err
	}
	found, err := readStatus()
	if err != nil && (git{}).do("rev-parse", "--quiet", "--verify", "HEAD^{commit}") != nil && writeFile(gitDir+"/HEAD", []byte("ref: refs/heads/"+c.Branch+"\n")) == nil {
		return readStatus()
	}
	return found, err
}

// takeFiles stages, in a copy of the index, each path that `git status` lists. That is `git add --all` without a
// second walk of the folders, and with a chance to leave files out before they are read.
func (s *Snapshot) takeFiles(found status, options SnapshotOptions) (index git, err error) {
	var added, removed []string
	changes := map[string]change{}
	for _, c := range found.changes {
		if changes[c.path] = c; c.stages != nil {
			s.Unmerged = append(s.Unmerged, c.path)
		}
		if c.gone {
			removed = append(removed, c.path)
		} else if c.stages != nil || c.worktree == 'T' || (c.worktree != '.' && c.submodule[0] != 'S') {
			added = append(added, c.path)
		}
	}
	for _, e := range found.unusual {
		if e.mode != gitlinkMode || !exists(e.path+"/"+gitDir) || madeBySetup(e.path+"/"+gitDir) {
			continue
		}
		moved, problem, err := judgeSubmodule(e, changes[e.path])
		switch {
		case err != nil:
			return index, err
		case problem != "":
			s.Stranded = append(s.Stranded, Stranded{e.path, problem})
		case moved:
			added = append(added, e.path)
		}
	}
	for _, path := range found.untracked {
		if folder, nested := strings.CutSuffix(path, "/"); madeBySetup(folder) {
			continue
		} else if nested {
			s.Stranded = append(s.Stranded, Stranded{folder, nestedRepository})
		} else {
			added = append(added, path)
		}
	}
	if len(found.changes)+len(added) == 0 && !s.Head.IsZero() {
		return index, nil
	}
	if added, err = s.withoutOversized(added, options); err != nil {
		return index, err
	}
	if index, err = copyOfIndex(); err != nil {
		return index, err
	}
	if err := index.update(removed, "--force-remove"); err != nil {
		return index, err
	}
	if err := index.update(added, "--add", "--remove", "--replace"); err != nil {
		return index, err
	}
	s.Files, err = index.id("write-tree")
	return index, err
}

func (s *Snapshot) withoutOversized(paths []string, options SnapshotOptions) (kept []string, err error) {
	room := options.MaxTotal
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Size() > options.MaxFile {
			attribute, err := git{}.list("check-attr", "-z", "filter", "--", path)
			if err != nil {
				return nil, err
			} else if slices.Index(attribute, "unspecified") == 2 {
				s.Oversized = append(s.Oversized, path)
				continue
			}
		} else if err == nil {
			room -= info.Size()
		}
		kept = append(kept, path)
	}
	if room < 0 {
		return nil, errors.New("the files together are longer than the disk limit, counting their holes and each hard link")
	}
	return kept, nil
}

// takeRest adds what only a replay needs. added is an index that has all the files.
func (s *Snapshot) takeRest(found status, added git) (err error) {
	if found.newFolders {
		if s.Folders, err = emptyFolders(added); err != nil {
			return err
		}
	}
	var intended []string
	staged := s.Head.IsZero()
	for _, c := range found.changes {
		s.Git.add(unmergedFile, c.stages)
		if staged = staged || c.index != '.'; c.index == '.' && c.worktree == 'A' {
			intended = append(intended, c.path)
		}
	}
	s.Git.add(intendedFile, joinPaths(intended))
	s.Git.add(removedFile, joinPaths(missingFromSetup(madeList)))
	for flag, paths := range flaggedPaths(found.unusual) {
		s.Git.add(flag, joinPaths(paths))
	}
	if staged {
		index, err := copyOfIndex()
		if err != nil {
			return err
		}
		if err := index.update(s.Unmerged, "--force-remove"); err != nil {
			return err
		}
		if s.Index, err = index.id("write-tree"); err != nil {
			return err
		}
	}
	s.Named, err = s.Git.named()
	return err
}

// emptyFolders lists those that are not ignored, beside what an index tracks.
func emptyFolders(index git) (empty []string, err error) {
	todo, err := outermostUntracked(index)
	for ; len(todo) > 0 && len(empty) <= maxFolders; todo = todo[1:] {
		entries, err := os.ReadDir(todo[0] + "/")
		if errors.Is(err, syscall.ENAMETOOLONG) {
			return nil, syscall.ENAMETOOLONG
		} else if err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || e.Name() == gitDir }) {
			continue
		}
		if len(entries) == 0 {
			empty = append(empty, filepath.Clean(todo[0]))
		}
		for _, entry := range entries {
			todo = append(todo, filepath.Join(todo[0], entry.Name()))
		}
	}
	if len(empty) > maxFolders {
		fmt.Fprintf(os.Stderr, "bailey: a replay restores only %d of the empty folders\n", maxFolders)
	}
	return empty[:min(len(empty), maxFolders)], err
}

func (s *Snapshot) findFromSetup(base oid.ID) error {
	files := s.Files
	if files.IsZero() {
		files = s.Head
	}
	if !exists(SetupPath) || files == base {
		return nil
	}
	added, err := git{}.list("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", base.String(), files.String())
	s.FromSetup = joinPaths(slices.DeleteFunc(added, func(path string) bool { return !madeBySetup(path) }))
	return err
}

var packObjects = []string{"pack-objects", "--local", "--no-use-bitmap-index", "--delta-base-offset", "--quiet", "--stdout"}

func packHistory(out io.Writer, tips, known []oid.ID) error {
	revisions := joinIDs(tips)
	for _, id := range known {
		revisions = fmt.Appendf(revisions, "^%s\n", id)
	}
	return git{stdin: revisions, stdout: out}.do(append(packObjects, "--revs")...)
}

// packChanges is for the usual step, which only edits files. It reads the folders that have changed, where packHistory reads them all.
func packChanges(out io.Writer, before, after oid.ID) error {
	changes, err := git{}.run("diff-tree", "-r", "-t", "--raw", "--no-renames", "--diff-filter=d", before.String(), after.String())
	if err != nil {
		return err
	}
	objects := fmt.Appendln(nil, after)
	for line := range strings.Lines(string(changes)) {
		if fields := strings.Fields(line); fields[1] != gitlinkMode { // two modes, two hashes, a letter and the path
			objects = fmt.Appendln(objects, fields[3], fields[len(fields)-1])
		}
	}
	return git{stdin: objects, stdout: out}.do(packObjects...)
}
