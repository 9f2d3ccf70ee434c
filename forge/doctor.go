package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/internal/doctor"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

// Check is one thing that [Doctor] looked at.
type Check = doctor.Check

// Doctor examines this machine and a data directory, and changes neither. The forge may be running.
// The default directory, which an empty name stands for, need not hold a forge yet.
func Doctor(ctx context.Context, given string, report func(Check)) error {
	data, err := DataDir(given)
	if err != nil {
		return err
	}
	exam := doctor.Exam{Data: data, Report: report}
	disk := data
	for range missingFolders(data) {
		disk = filepath.Dir(disk)
	}
	exam.Host(ctx, disk)
	key, keyErr := readForgeKey(data)
	_, noStaging := os.Stat(filepath.Join(data, stagingDir))
	switch entries, err := os.ReadDir(data); {
	case len(entries) == 0 && !errors.Is(err, fs.ErrPermission):
		exam.NoForge(given != "", mustHoldForge(data))
	case keyErr != nil && noStaging == nil:
		exam.NoForge(true, fault.New(fault.Invalid, "a restore into %s has not finished", data).Hint("if none is under way, run `bailey restore` again"))
	default:
		exam.Forge(ctx, key, keyErr)
	}
	return context.Cause(ctx)
}

// readForgeKey is loadForgeKey for those who must never make one.
func readForgeKey(dir string) (ssh.Signer, error) {
	saved, err := os.ReadFile(filepath.Join(dir, forgeKeyFile))
	key, parseErr := ssh.ParsePrivateKey(saved)
	if err := cmp.Or(err, parseErr); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", forgeKeyFile, err)
	}
	return key, nil
}
