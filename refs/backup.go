package refs

import (
	"bytes"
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
	// ArtifactsDir is the private folder of the files that runs and checks keep.
	ArtifactsDir = "artifacts"
)

var errPrunedMeanwhile = fault.New(fault.Conflict, "a purge ran meanwhile").Hint("start the backup again")

var (
	backedUpFile = regexp.MustCompile(`^(HEAD|packed-refs|(refs|lfs|bailey)/.+|objects/[0-9a-f]{2}/[0-9a-f]{38}|objects/pack/pack-[0-9a-f]{40}\.(pack|idx))$`)
	derivedFile  = regexp.MustCompile(`^bailey/(tmp(/|$)|index(/|$)|[^/]*\.index$|repacked\.json$|.*/info/)`)
)

// InBackup reports whether a file of a repository belongs in a backup. No such file can point git
// at other folders or make it run a program.
func InBackup(name string) bool {
	return backedUpFile.MatchString(name) && !derivedFile.MatchString(name)
}

// Backup calls save for each file of a repository that a forge may be changing. It takes no lock: it reads in
// the opposite order of a transaction's writes, so the files are in a state that a crash could have left.
// save must report [fs.ErrNotExist] for a file that has gone.
func Backup(dir string, save func(name string) error) error {
	stamp := filepath.Join(dir, privateDir, prunedFile)
	before, _ := os.ReadFile(stamp) // there is none until the first purge
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		return err
	}
	b := backup{dir, save}
	// The LFS wants come before the LFS objects, because a want is removed once its object is there.
	for _, part := range []struct {
		name string
		copy func(name string) error
	}{
		{privateDir, b.folder}, {"HEAD", b.file}, {"packed-refs", b.file}, {"refs", b.folder}, {"objects", b.folder},
		{"objects/pack", b.packs}, {lfsDir + "/wanted", b.folder}, {lfsDir + "/objects", b.folder},
	} {
		if err := part.copy(part.name); err != nil {
			return err
		}
	}
	if after, _ := os.ReadFile(stamp); !bytes.Equal(before, after) {
		return errPrunedMeanwhile
	}
	return nil
}

type backup struct {
	dir  string
	save func(name string) error
}

func notExist(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func (b backup) file(name string) error {
	if !InBackup(name) {
		return nil
	}
	if err := b.save(name); !notExist(err) {
		return err
	}
	return nil
}

// folder copies folders before files. A held push's record is removed before its objects are,
// so if the record is still there afterwards, the objects were complete.
func (b backup) folder(name string) error {
	if name == "objects/pack" || derivedFile.MatchString(name) {
		return nil
	}
	entries, err := os.ReadDir(filepath.Join(b.dir, name))
	if notExist(err) || errors.Is(err, syscall.ENOTDIR) {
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

// packs lists the folder again whenever a pack vanishes while it is copied. A repack removes a pack
// only once its replacement is in place, so the next listing has the objects that the last one missed.
func (b backup) packs(folder string) error {
	tried := map[string]bool{}
	for lost := true; lost; {
		entries, err := os.ReadDir(filepath.Join(b.dir, folder))
		if err != nil && !notExist(err) {
			return err
		}
		lost = false
		for _, entry := range entries {
			base, isIndex := strings.CutSuffix(path.Join(folder, entry.Name()), ".idx")
			if !isIndex || tried[base] || !InBackup(base+".idx") {
				continue
			}
			tried[base] = true
			if err = b.save(base + ".pack"); err == nil {
				err = b.save(base + ".idx")
			}
			if err != nil && !notExist(err) {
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
