package lfs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
)

// eachFile visits the files under a folder whose names end in an OID.
func eachFile(dir string, visit func(path string, oid OID) error) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if oid, other := ParseOID(path[strings.LastIndexAny(path, "/-")+1:]); err == nil && other == nil {
			err = visit(path, oid)
		}
		return unlessMissing(err)
	})
}

// erase syncs what it removes, since here nothing may come back after a power cut.
func erase(dir string, unwanted func(path string, oid OID) (bool, error)) error {
	folders := map[string]bool{}
	err := eachFile(dir, func(path string, oid OID) error {
		if goes, err := unwanted(path, oid); !goes || err != nil {
			return err
		}
		folders[filepath.Dir(path)] = true
		return failpoint.Remove(path)
	})
	return errors.Join(err, durable.SyncAll(slices.Collect(maps.Keys(folders))))
}

// Retain erases all objects and wants but these.
func (s Store) Retain(kept map[OID]bool) error {
	return erase(s.Dir, func(_ string, oid OID) (bool, error) { return !kept[oid], nil })
}

// Waiting lists the uploads of all actors whose content matches.
func (s Store) Waiting(fits func(io.Reader) (bool, error)) (found map[OID]bool, err error) {
	found = map[OID]bool{}
	return found, eachFile(s.Uploads, func(path string, oid OID) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		fit, err := fits(file)
		if fit {
			found[oid] = true
		}
		return err
	})
}

// EraseUploads erases every actor's uploads of some objects.
func (s Store) EraseUploads(unwanted map[OID]bool) error {
	return erase(s.Uploads, func(_ string, oid OID) (bool, error) { return unwanted[oid], nil })
}

// Damaged lists the files of the admitted objects whose content does not match their ID,
// and of those that are pointed to, and neither there nor wanted.
func (s Store) Damaged(ctx context.Context, pointedTo []Object) (paths []string, err error) {
	for _, o := range pointedTo {
		wanted := s.Wants(o.OID) // first, since a want goes once its object is there
		if _, admitted := s.Size(o.OID); !wanted && !admitted {
			paths = append(paths, s.objectPath(o.OID))
		}
	}
	slices.Sort(paths)
	err = eachFile(filepath.Join(s.Dir, objectsDir), func(path string, oid OID) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil || hex.EncodeToString(hash.Sum(nil)) != oid.digits {
			paths = append(paths, path)
		}
		return context.Cause(ctx)
	})
	return paths, err
}
