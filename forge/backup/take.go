package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/doctor"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// Stream writes a backup of a forge, which may be running, without the repositories that are named.
func Stream(ctx context.Context, data string, out io.Writer, without ...string) (Summary, error) {
	if err := datadir.CheckForge(data); err != nil {
		return Summary{}, err
	}
	scratch, remove, err := makeScratch(os.TempDir())
	if err != nil {
		return Summary{}, fault.New(fault.Invalid, "cannot make a temporary folder: %v", err).Hint("set TMPDIR to a folder that you can write to")
	}
	defer remove()
	summary, err := write(ctx, data, scratch, out, without)
	if err != nil {
		return summary, datadir.ExplainDenial(data, err)
	}
	if len(summary.Damaged) > 0 {
		notice.Warn(ctx, fault.New(fault.Invalid, "the backup cannot bring these repositories back whole, since they are damaged: %s", strings.Join(summary.Damaged, ", ")).
			Hint("keep the earlier backups; `bailey doctor` names the fix"))
	}
	if _, lost := doctor.Secrets(ctx, data); fault.KindOf(lost) == fault.Conflict {
		notice.Warn(ctx, secretsLost(data, lost))
	}
	return summary, nil
}

// ToFile writes a backup to a private file, which appears only when it is whole and on the disk.
func ToFile(ctx context.Context, data, path string, without ...string) (Summary, error) {
	if err := datadir.CheckForge(data); err != nil {
		return Summary{}, err
	}
	if err := checkBackupPath(data, path); err != nil {
		return Summary{}, err
	}
	var temp *os.File
	scratch, remove, err := makeScratch(filepath.Dir(path))
	if err == nil {
		defer remove()
		temp, err = os.CreateTemp(scratch, "")
	}
	if err != nil {
		return Summary{}, fault.New(fault.Invalid, "cannot write the backup: %v", err).Hint("name a file in a folder that you can write to")
	}
	defer temp.Close()
	summary, err := Stream(ctx, data, temp, without...)
	if err != nil {
		return summary, err
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return summary, cannotWrite(err)
	}
	if len(summary.Damaged) > 0 && isBackup(path) {
		return summary, fault.New(fault.Conflict, "%s was not replaced, since it may hold the last sound copy of what is damaged", path).
			Hint("name another file until the damage is mended")
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return summary, err
	}
	return summary, durable.Sync(filepath.Dir(path))
}

// checkBackupPath lets a backup replace only an empty file or another backup.
func checkBackupPath(data, path string) error {
	folder, _ := filepath.Abs(filepath.Dir(path))
	folder, _ = filepath.EvalSymlinks(folder) // one that is missing fails later
	data, _ = filepath.EvalSymlinks(data)
	if inside, err := filepath.Rel(data, folder); err == nil && filepath.IsLocal(inside) {
		return fault.New(fault.Invalid, "%s is inside the data directory", path).Hint("keep a backup elsewhere, best on another disk")
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && (info.Size() == 0 || isBackup(path)) {
		return nil
	}
	return fault.New(fault.Conflict, "%s exists, and is not a backup that could be replaced", path).Hint("name another file, or - for standard output")
}

func isBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = open(file)
	return err == nil
}
