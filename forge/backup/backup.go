// Package backup copies a data directory into one file, and back.
//
// The file is a tar archive in gzip, whose checksum covers everything. Its first entry is a
// manifest, and the others are plain files under their names in the data directory.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/klauspost/compress/gzip"
)

const (
	manifestName = "bailey-backup.json"
	version      = 1
	// maxRounds bounds how often the accounts are copied again because repositories were made meanwhile.
	maxRounds = 3
)

type manifest struct {
	Version int       `json:"version"`
	Taken   time.Time `json:"taken"`
}

// Summary describes a backup.
type Summary struct {
	Taken time.Time `json:"taken"`
	Repos int       `json:"repos"`
	Bytes int64     `json:"bytes"` // before compression
	// Damaged names the repositories that were copied with damage.
	Damaged []string `json:"damaged,omitempty"`
	// RevocationsFrom names the data directories whose later revocations a restore has kept.
	RevocationsFrom []string `json:"revocations_from,omitempty"`
}

// leftOut are the names in a data directory that belong to one machine, or that come back by themselves.
// Anything else is kept, so that a new kind of file is never lost for want of a line here.
var leftOut = []string{datadir.LockFile, datadir.KnownHostsFile, "runs", "lost+found", accounts.ReserveFile, host.RestoredMark, manifestName}

func isLeftOut(top string) bool {
	return slices.Contains(leftOut, top) || strings.HasPrefix(top, ".") || strings.HasPrefix(top, "tmp-") || strings.HasPrefix(top, accounts.File+"-")
}

type writer struct {
	Summary
	data    string
	archive *tar.Writer
}

// write copies a forge, which may be running, without some of its repositories. Each repository is whole as of
// a moment during the call, and the accounts are from after those that existed at its start.
// scratch is a private folder for a copy of the accounts.
func write(ctx context.Context, data, scratch string, out io.Writer, without []string) (Summary, error) {
	buffered := bufio.NewWriterSize(target{out}, 1<<20)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // fails only for an unknown level
	w := &writer{Summary: Summary{Taken: time.Now().UTC().Truncate(time.Second)}, data: data, archive: tar.NewWriter(zipped)}
	first, _ := json.Marshal(manifest{version, w.Taken})
	if err := w.entry(manifestName, int64(len(first)), w.Taken, bytes.NewReader(first)); err != nil {
		return Summary{}, err
	}
	if err := w.reposAndAccounts(ctx, scratch, without); err != nil {
		return Summary{}, err
	}
	if err := w.rest(ctx, ""); err != nil { // last, so that it has the vault's key for each secret in the accounts
		return Summary{}, err
	}
	for _, flush := range []func() error{w.archive.Close, zipped.Close, buffered.Flush} {
		if err := flush(); err != nil {
			return Summary{}, err
		}
	}
	return w.Summary, nil
}

// target marks the errors of the backup's destination, so that they are not taken for trouble with the forge's disk.
type target struct{ io.Writer }

func (t target) Write(p []byte) (int, error) {
	n, err := t.Writer.Write(p)
	if err != nil {
		err = cannotWrite(err)
	}
	return n, err
}

func cannotWrite(cause error) error {
	return fault.New(fault.Limit, "cannot write the backup: %v", cause).Hint("make room for it, or send it elsewhere")
}

// reposAndAccounts repeats until the accounts name no repository that is not in the archive.
func (w *writer) reposAndAccounts(ctx context.Context, scratch string, without []string) error {
	vanished := map[string]error{} // by folder, for each that was tried; an error counts only if the accounts still name it
	for round := 1; ; round++ {
		copied := filepath.Join(scratch, fmt.Sprint(round, accounts.File))
		repos, err := copyAccounts(ctx, filepath.Join(w.data, accounts.File), copied, without)
		if err != nil {
			return err
		}
		before, whole := len(vanished), true
		for _, repo := range repos {
			failure, tried := vanished[repo.Dir]
			if !tried {
				if failure = w.repo(ctx, repo.Dir); errors.Is(failure, fs.ErrNotExist) {
					vanished[repo.Dir], whole = failure, false
					continue
				}
				vanished[repo.Dir] = nil
			}
			if failure != nil {
				return cannotCopy(repo.Name, failure)
			}
		}
		if w.Repos = len(repos); len(vanished) == before || whole && round >= maxRounds {
			if w.Damaged, err = findDamaged(ctx, w.data, repos); err != nil {
				return err
			}
			return w.file(ctx, accounts.File, copied)
		}
	}
}

// copyAccounts names the original in its errors, since the copy is gone by the time that they are read.
func copyAccounts(ctx context.Context, original, copied string, without []string) (repos []accounts.Repo, err error) {
	if err = accounts.Copy(ctx, original, copied); err == nil {
		err = accounts.Without(ctx, copied, without)
	}
	if err == nil {
		repos, err = accounts.Inspect(ctx, copied)
	}
	if err == nil || ctx.Err() != nil {
		return repos, context.Cause(ctx)
	}
	cause, hint := fault.CauseOf(err), fault.HintOf(err)
	return nil, fault.New(fault.KindOf(err), "cannot copy the accounts: %s", strings.ReplaceAll(cause, copied, original)).
		Hint("%s", cmp.Or(hint, "`bailey doctor` names the fix; if it finds no fault, set TMPDIR to a folder with room for a copy"))
}

func cannotCopy(repo string, cause error) error {
	if !errors.Is(cause, fs.ErrNotExist) && !errors.Is(cause, fs.ErrPermission) && !errors.Is(cause, syscall.EIO) {
		return fmt.Errorf("cannot copy the repository %s: %w", repo, cause)
	}
	return fault.New(fault.Invalid, "cannot copy the repository %s: %v", repo, cause).Hint("`bailey doctor` names the fix; to copy the rest meanwhile, add: --without %s", repo)
}

func (w *writer) repo(ctx context.Context, dir string) error {
	return refs.Backup(filepath.Join(w.data, datadir.ReposDir, dir), func(name string) error {
		name = path.Join(datadir.ReposDir, dir, name)
		return w.file(ctx, name, filepath.Join(w.data, name))
	})
}

func (w *writer) rest(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(filepath.Join(w.data, dir))
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := path.Join(dir, entries[i].Name()); {
		case isLeftOut(name) || name == datadir.ReposDir || name == accounts.File:
		case entries[i].IsDir():
			err = w.rest(ctx, name)
		default:
			err = w.file(ctx, name, filepath.Join(w.data, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return err
}

// file relies on the forge replacing its files and never changing one, so an open file stays whole.
func (w *writer) file(ctx context.Context, name, source string) error {
	if info, err := os.Stat(source); errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
		return fs.ErrNotExist // a ref has given way to a folder of refs, or the reverse
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return w.entry(name, info.Size(), info.ModTime(), file)
}

func (w *writer) entry(name string, size int64, modified time.Time, content io.Reader) error {
	if err := w.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: modified}); err != nil {
		return err
	}
	w.Bytes += size
	_, err := io.CopyN(w.archive, content, size)
	return err
}
