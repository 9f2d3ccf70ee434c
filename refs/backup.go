package refs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	lfsDir = "lfs"
	// uploadsDir sorts after the held pushes, so a backup has the uploads of each that it has.
	uploadsDir = "uploads"
)

var errPrunedMeanwhile = fault.New(fault.Conflict, "a purge ran meanwhile").Hint("start the backup again")

var (
	lastingFile = regexp.MustCompile(`^(HEAD|packed-refs|(refs|lfs|bailey)/.+|objects/[0-9a-f]{2}/[0-9a-f]{38}|objects/pack/pack-[0-9a-f]{40}\.(pack|idx))$`)
	derivedFile = regexp.MustCompile(`^bailey/(tmp(/|$)|index(/|$)|[^/]*\.index$|repacked\.json$|.*/info/)`)
)

// InBackup reports whether a file of a repository belongs in a backup. None of those can point git
// at other folders or make it run a program.
func InBackup(name string) bool {
	return lastingFile.MatchString(name) && !derivedFile.MatchString(name)
}

// Backup hands over the files of a repository that a forge may be changing. It takes no lock: it
// reads in the opposite order of a transaction's writes, so the files amount to what a crash could leave.
// save must report [fs.ErrNotExist] for a file that has gone.
func Backup(dir string, save func(name string) error) error {
	stamp := filepath.Join(dir, privateDir, prunedFile)
	before, _ := os.ReadFile(stamp) // there is none until the first purge
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		return err
	}
	b := backup{dir, save}
	err := cmp.Or(b.folder(privateDir), b.file("HEAD"), b.file("packed-refs"), b.folder("refs"), b.folder("objects"), b.packs(),
		b.folder(lfsDir+"/wanted"), b.folder(lfsDir+"/objects")) // a want goes once its object is there
	if after, _ := os.ReadFile(stamp); err == nil && !bytes.Equal(before, after) {
		return errPrunedMeanwhile
	}
	return err
}

type backup struct {
	dir  string
	save func(name string) error
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func (b backup) file(name string) error {
	if !InBackup(name) {
		return nil
	}
	if err := b.save(name); !gone(err) {
		return err
	}
	return nil
}

// folder takes folders before files: a held push's record goes before its objects do, so a record
// that is still there afterwards vouches for them.
func (b backup) folder(name string) error {
	if name == "objects/pack" || derivedFile.MatchString(name) {
		return nil
	}
	entries, err := os.ReadDir(filepath.Join(b.dir, name))
	if gone(err) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() && err == nil {
			err = b.folder(path.Join(name, entry.Name()))
		}
	}
	for _, entry := range entries {
		if !entry.IsDir() && err == nil {
			err = b.file(path.Join(name, entry.Name()))
		}
	}
	return err
}

// packs looks again until no pack has gone under it. A repack removes a file only once the pack
// that replaces it is in place, so the next look finds what the last one lost.
func (b backup) packs() error {
	tried := map[string]bool{}
	for lost := true; lost; {
		entries, err := os.ReadDir(filepath.Join(b.dir, "objects", "pack"))
		if err != nil && !gone(err) {
			return err
		}
		lost = false
		for _, entry := range entries {
			base, isIndex := strings.CutSuffix("objects/pack/"+entry.Name(), ".idx")
			if !isIndex || tried[base] || !InBackup(base+".idx") {
				continue
			}
			tried[base] = true
			if err = b.save(base + ".pack"); err == nil {
				err = b.save(base + ".idx")
			}
			if err != nil && !gone(err) {
				return err
			}
			lost = lost || err != nil
		}
	}
	return nil
}

// Revive makes a repository of the files from [Backup]. It drops the objects that arrived after the
// refs were read, since their history may be incomplete.
func (s *Storage) Revive(ctx context.Context, dir string) error {
	if err := durable.WriteFile(filepath.Join(dir, "config"), []byte(gitConfig)); err != nil {
		return err
	}
	r, err := s.Open(dir)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Maintenance.Prune(ctx)
}
