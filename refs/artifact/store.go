// Package artifact stores the files that runs and checks keep beside their work.
//
// They expire, so they are no part of the history. Each is a file named by its ID, and a record beside it.
// The record is written last and removed first, so an artifact that is listed is whole.
package artifact

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const (
	version      = 1
	recordSuffix = ".json"
)

// Source is the run or the check that kept an artifact.
type Source struct {
	Run   string `json:"run,omitempty"`
	Place string `json:"place,omitempty"` // the ID of the run's Place

	Check     string `json:"check,omitempty"`     // its name
	Execution string `json:"execution,omitempty"` // the ID of its log, which every Place that reuses the result has too
}

// Artifact is the record of one file.
type Artifact struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	SHA256  string    `json:"sha256"`
	Created time.Time `json:"created"`
	Source
}

// Store is one repository's artifacts. It is safe for concurrent use.
type Store struct {
	dir, scratch string

	mu      sync.Mutex
	records map[string]Artifact // nil until they are first needed
	damaged []string            // the files of those that cannot be read
}

// Of has no effects.
func Of(repo *refs.Repo) *Store {
	return &Store{dir: repo.PrivateDir(refs.ArtifactsDir), scratch: repo.LFS().Scratch}
}

func (s *Store) path(id string) string { return filepath.Join(s.dir, id) }

func (s *Store) loadLocked() error {
	if s.records != nil {
		return nil
	}
	files, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	records := map[string]Artifact{}
	s.damaged = nil
	for _, file := range files {
		id, isRecord := strings.CutSuffix(file.Name(), recordSuffix)
		if !isRecord {
			continue
		}
		data, err := os.ReadFile(s.path(file.Name()))
		if err != nil {
			return err
		}
		var a Artifact
		if err := refs.DecodeVersioned(data, version, &a); err != nil && fault.KindOf(err) != fault.Internal {
			return err // it is of a newer release
		} else if err != nil || a.ID != id {
			s.damaged = append(s.damaged, id)
			continue
		}
		records[id] = a
	}
	s.records = records
	return nil
}

// List returns the artifacts that match, newest first, and the IDs of any whose records are damaged.
func (s *Store) List(matches func(Artifact) bool) (found []Artifact, damaged []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.loadLocked(); err != nil {
		return nil, nil, err
	}
	for _, a := range s.records {
		if matches(a) {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, func(x, y Artifact) int { return cmp.Or(y.Created.Compare(x.Created), cmp.Compare(x.ID, y.ID)) })
	return found, slices.Clone(s.damaged), nil
}

func (s *Store) findLocked(id string) (Artifact, error) {
	if err := s.loadLocked(); err != nil {
		return Artifact{}, err
	}
	a, found := s.records[id]
	if !found {
		return a, fault.New(fault.NotFound, "this forge has no artifact %.40q: it may have expired or been purged, or be on the forge that made it", id).
			Hint("`artifact list {repo}` shows those that are here")
	}
	return a, nil
}

// Find returns one artifact.
func (s *Store) Find(id string) (Artifact, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.findLocked(id)
}

// Open returns an artifact and its content.
func (s *Store) Open(id string) (Artifact, *os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.findLocked(id)
	if err != nil {
		return a, nil, err
	}
	content, err := os.Open(s.path(id))
	return a, content, err
}

// Stage makes a file for content that has yet to be judged. The caller removes it.
func (s *Store) Stage() (*os.File, error) { return os.CreateTemp(s.scratch, "artifact-") }

// Add returns once a staged file is on the disk as an artifact. If there is one with that ID already, it returns that.
func (s *Store) Add(a Artifact, staged string) (Artifact, error) {
	if err := durable.Sync(staged); err != nil { // the long wait, which needs no lock
		return a, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier, err := s.findLocked(a.ID); fault.KindOf(err) != fault.NotFound {
		return earlier, err
	}
	a.Version = version
	record, err := json.Marshal(a)
	if err != nil {
		return a, err
	}
	batch := durable.NewBatch(s.scratch)
	batch.Link(staged, s.path(a.ID))
	batch.Then()
	batch.Write(s.path(a.ID+recordSuffix), record)
	if err := batch.Commit(); err != nil {
		return a, err
	}
	s.records[a.ID] = a
	return a, nil
}

// Renew starts an artifact's time again, so that it cannot expire while a release is being made of it.
func (s *Store) Renew(id string) (Artifact, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.findLocked(id)
	if err != nil {
		return a, err
	}
	return a, os.Chtimes(s.path(id), time.Time{}, time.Now())
}

// Remove erases artifacts. It syncs, since what a purge erases must not come back after a power cut.
func (s *Store) Remove(ids ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.removeLocked(ids)
}

func (s *Store) removeLocked(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	for _, id := range ids {
		for _, path := range []string{s.path(id + recordSuffix), s.path(id)} {
			if err := failpoint.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		delete(s.records, id)
		s.damaged = slices.DeleteFunc(s.damaged, func(other string) bool { return other == id })
	}
	return durable.Sync(s.dir)
}

// Expire removes the artifacts from before a time. Those whose IDs are keys of kept are renewed, so that they are not due each hour.
func (s *Store) Expire(before time.Time, kept func() (map[string]string, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := dueIn(s.dir, before)
	if len(due) == 0 {
		return nil
	}
	keep, err := kept()
	if err != nil {
		return err
	}
	for id := range keep {
		if !due[id] {
			continue
		}
		delete(due, id)
		if err := os.Chtimes(s.path(id), time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	return s.removeLocked(slices.Collect(maps.Keys(due)))
}

// Overdue reports, without opening a repository, whether [Store.Expire] has work there.
func Overdue(repoDir string, before time.Time) bool {
	return len(dueIn(refs.PrivateDirIn(repoDir, refs.ArtifactsDir), before)) > 0
}

// dueIn goes by the content's time, so it also finds what a crash has left without a record.
func dueIn(dir string, before time.Time) map[string]bool {
	due := map[string]bool{}
	files, _ := os.ReadDir(dir) // there is none until the first artifact
	for _, file := range files {
		if strings.HasSuffix(file.Name(), recordSuffix) {
			continue
		}
		if info, err := file.Info(); err == nil && info.ModTime().Before(before) {
			due[file.Name()] = true
		}
	}
	return due
}
