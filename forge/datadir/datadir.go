// Package datadir finds, checks and locks the folder that holds all of a forge, and sets up a new one.
package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/keyfile"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/owner"
)

// Names in a data directory.
const (
	KeyFile        = "forge_key"
	KnownHostsFile = "known_hosts"
	LockFile       = "lock"
	ReposDir       = "repos"
	// StagingDir holds a restore until it is checked. It is inside, since the data directory may be a mount point.
	StagingDir = ".restoring"
)

// Default is the data directory when none is given.
func Default() string {
	home, _ := os.UserHomeDir() // without one, the default is relative to the current folder
	base := filepath.Join(home, ".local", "share")
	if runtime.GOOS == "darwin" {
		base = filepath.Join(home, "Library", "Application Support")
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), base), "bailey")
}

// Path is the directory that an empty --data stands for, or else the given one, as an absolute path.
func Path(given string) (string, error) { return filepath.Abs(cmp.Or(given, Default())) }

// CheckForge refuses a folder that holds no forge, or one that this user cannot read.
func CheckForge(data string) error {
	for _, name := range []string{accounts.File, KeyFile} {
		path := filepath.Join(data, name)
		info, err := os.Stat(path)
		switch {
		case errors.Is(unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS), fs.ErrPermission):
			return ExplainDenial(data, fmt.Errorf("cannot read %s: %w", path, fs.ErrPermission))
		case err != nil:
			return fault.New(fault.NotFound, "%s holds no forge: %v", data, err).Hint("give the folder that `bailey serve` uses with --data")
		case info.Size() == 0:
			return fault.New(fault.Invalid, "%s is empty", path).Hint("put it back from a backup")
		}
	}
	return nil
}

// ExplainDenial gives a next step to an error that comes of a file's owner or mode, and leaves any other as it is.
func ExplainDenial(data string, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err := CheckOwner(data); err != nil {
		return err
	}
	return fault.New(fault.Denied, "%v", err).Hint("`bailey doctor --data %s` names the fix", shellquote.Join(data))
}

// Lock takes a lock that the kernel releases however the process ends.
// Only the owner of the forge's files gets it, since the files that another wrote would be closed to the server.
func Lock(dir string) (io.Closer, error) {
	if err := CheckOwner(dir); err != nil {
		return nil, err
	}
	err := durable.MkdirAll(dir)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(filepath.Join(dir, LockFile), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot use the data directory: %v", err).Hint("give a folder that you can write to with --data")
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fault.New(fault.Conflict, "a bailey server is already running on %s", dir).Hint("stop it first, or name another folder with --data")
		}
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return file, nil
}

// LockStopped finds an existing forge, and keeps it from starting.
func LockStopped(given string) (data string, lock io.Closer, err error) {
	if data, err = Path(given); err != nil {
		return "", nil, err
	}
	if err := CheckForge(data); err != nil {
		return "", nil, err
	}
	lock, err = Lock(data)
	return data, lock, err
}

// CheckOwner refuses a data directory in which another user has left what a forge starts from.
func CheckOwner(data string) error {
	return owner.Check(os.Geteuid(), data, LockFile, KeyFile, vault.KeyFile, accounts.File, accounts.File+"-wal", accounts.File+"-shm", KnownHostsFile, ReposDir)
}

// MissingFolders lists a path and those of its parents that do not exist, deepest first.
func MissingFolders(path string) []string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return append([]string{path}, MissingFolders(filepath.Dir(path))...)
}

// checkComplete keeps a forge that has lost a file from starting as a new one, with a new key or a new first admin.
func checkComplete(dir string) error {
	missing := func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0
	}
	if missing(KeyFile) && !missing(StagingDir) {
		return fault.New(fault.Conflict, "a restore into %s was cut short", dir).Hint("run `bailey restore` again")
	}
	repos, _ := os.ReadDir(filepath.Join(dir, ReposDir))
	for _, name := range []string{KeyFile, accounts.File} {
		if len(repos) > 0 && missing(name) {
			return fault.New(fault.NotFound, "%s is missing or empty, and the repositories here need it", filepath.Join(dir, name)).Hint("put it back from a backup")
		}
	}
	return nil
}

// LoadKey returns the key that is both the SSH host key and the signer of every ledger. A new forge gets a new one.
func LoadKey(dir string) (ssh.Signer, error) {
	if err := checkComplete(dir); err != nil {
		return nil, err
	}
	return keyfile.LoadForgeKey(filepath.Join(dir, KeyFile))
}

// ReadKey is [LoadKey] for those who must never make one.
func ReadKey(dir string) (ssh.Signer, error) {
	saved, err := os.ReadFile(filepath.Join(dir, KeyFile))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", KeyFile, err)
	}
	key, err := ssh.ParsePrivateKey(saved)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", KeyFile, err)
	}
	return key, nil
}

// WriteKnownHosts lets the client on this machine trust the forge without asking.
func WriteKnownHosts(dir, address string, key ssh.PublicKey) error {
	path, line := filepath.Join(dir, KnownHostsFile), knownhosts.Line([]string{address}, key)+"\n"
	if saved, err := os.ReadFile(path); err == nil && string(saved) == line {
		return nil // so that the forge starts on a full disk too
	}
	return os.WriteFile(path, []byte(line), 0o600)
}
