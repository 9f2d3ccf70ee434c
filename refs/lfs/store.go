// Package lfs stores a repository's Git LFS objects.
//
// A client uploads objects before it pushes the commits that point to them, so nothing has judged an
// upload. It waits in a folder of its uploader's, where nobody can read it, until the Jailer admits it.
package lfs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	// DefaultMaxSize bounds one object.
	DefaultMaxSize = 5 << 30
	// WaitFor is how long an upload waits for a push that points to it.
	WaitFor = 24 * time.Hour

	// WantVersion is the format of a [Want].
	WantVersion = 1

	objectsDir = "objects"
	wantedDir  = "wanted"
)

// Store is three folders on one file system.
type Store struct {
	Dir     string // what has been admitted, laid out as git-lfs does
	Uploads string // what waits
	Scratch string
}

// Want records that a promoted push points to an object that was not uploaded with it.
type Want struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	Exempt  bool   `json:"exempt,omitempty"` // from the search for secrets
}

func (s Store) objectPath(oid OID) string {
	return filepath.Join(s.Dir, objectsDir, oid.digits[:2], oid.digits[2:4], oid.digits)
}

func (s Store) wantPath(oid OID) string { return filepath.Join(s.Dir, wantedDir, oid.digits) }

// uploadPath fits any actor's name into a file name.
func (s Store) uploadPath(actor string, oid OID) string {
	return filepath.Join(s.Uploads, fmt.Sprintf("%.8x-%s", sha256.Sum256([]byte(actor)), oid))
}

// InUse reports whether a promoted push has ever pointed to an object.
func (s Store) InUse() bool {
	_, err := os.Stat(s.Dir)
	return err == nil
}

// Size reports whether an object has been admitted, and its size.
func (s Store) Size(oid OID) (size int64, admitted bool) {
	info, err := os.Stat(s.objectPath(oid))
	if err != nil {
		return 0, false
	}
	return info.Size(), true
}

// Open reads an admitted object.
func (s Store) Open(oid OID) (*os.File, error) { return os.Open(s.objectPath(oid)) }

// OpenUpload reads an object that waits.
func (s Store) OpenUpload(actor string, oid OID) (*os.File, error) {
	return os.Open(s.uploadPath(actor, oid))
}

// Upload returns once the content, which must have that size and hash, is on the disk.
func (s Store) Upload(actor string, oid OID, size int64, content io.Reader) error {
	temp, err := os.CreateTemp(s.Scratch, "upload-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	hash := sha256.New()
	var n int64
	err = failpoint.Do("write", s.uploadPath(actor, oid), func() (err error) {
		n, err = io.Copy(io.MultiWriter(temp, hash), io.LimitReader(content, size))
		return err
	})
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	if n != size || hex.EncodeToString(hash.Sum(nil)) != oid.digits {
		return fault.New(fault.Invalid, "the content does not match the object's ID").Hint("check your clone with `git lfs fsck`, then push again")
	}
	batch := durable.NewBatch(s.Scratch)
	batch.Link(temp.Name(), s.uploadPath(actor, oid))
	return batch.Commit()
}

// Drop removes an upload, unless it was sent again after a given time, for another push.
func (s Store) Drop(actor string, oid OID, sentBy time.Time) {
	if path := s.uploadPath(actor, oid); writtenBy(path, sentBy) {
		_ = failpoint.Remove(path) // it expires in any case
	}
}

// Overdue reports whether an upload has waited too long.
func (s Store) Overdue(now time.Time) bool {
	uploads, _ := os.ReadDir(s.Uploads) // there is none until the first upload
	return slices.ContainsFunc(uploads, func(upload fs.DirEntry) bool {
		return writtenBy(filepath.Join(s.Uploads, upload.Name()), now.Add(-WaitFor))
	})
}

// Expire removes the uploads that have waited too long, other than of the objects that are needed.
func (s Store) Expire(now time.Time, needed map[OID]bool) error {
	return erase(s.Uploads, func(path string, oid OID) (bool, error) {
		return !needed[oid] && writtenBy(path, now.Add(-WaitFor)), nil
	})
}

func writtenBy(path string, latest time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && !info.ModTime().After(latest)
}

// Admit makes an actor's uploads readable, and notes the objects that are wanted.
func (s Store) Admit(actor string, uploaded []OID, wanted map[OID]Want) error {
	batch := durable.NewBatch(s.Scratch)
	for _, oid := range uploaded {
		if _, admitted := s.Size(oid); admitted {
			batch.Confirm(s.objectPath(oid))
		} else {
			batch.Link(s.uploadPath(actor, oid), s.objectPath(oid))
		}
	}
	for oid, want := range wanted {
		want.Version = WantVersion
		data, _ := json.Marshal(want) // strings and numbers always encode
		batch.Write(s.wantPath(oid), data)
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	for _, oid := range uploaded { // what stays behind does no harm
		_ = failpoint.Remove(s.uploadPath(actor, oid))
		_ = failpoint.Remove(s.wantPath(oid))
	}
	return nil
}

// Wanted returns the stored [Want] of an object, or nil.
func (s Store) Wanted(oid OID) ([]byte, error) {
	data, err := os.ReadFile(s.wantPath(oid))
	return data, unlessMissing(err)
}

// Wants reports whether a promoted push points to an object that has not come.
func (s Store) Wants(oid OID) bool {
	_, admitted := s.Size(oid)
	_, err := os.Stat(s.wantPath(oid))
	return err == nil && !admitted
}

// Missing lists the objects that are wanted.
func (s Store) Missing() (oids []OID, err error) {
	wants, err := os.ReadDir(filepath.Join(s.Dir, wantedDir))
	for _, want := range wants {
		if oid, err := ParseOID(want.Name()); err == nil && s.Wants(oid) {
			oids = append(oids, oid)
		}
	}
	return oids, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
