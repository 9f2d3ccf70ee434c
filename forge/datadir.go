package forge

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/doctor"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sys/unix"
)

const (
	forgeKeyFile   = "forge_key"
	knownHostsFile = "known_hosts"
)

func homeDir() string {
	home, _ := os.UserHomeDir() // without one, the defaults are relative to the current folder
	return home
}

func defaultDataDir() string {
	base := filepath.Join(homeDir(), ".local", "share")
	if runtime.GOOS == "darwin" {
		base = filepath.Join(homeDir(), "Library", "Application Support")
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), base), "bailey")
}

// DataDir is the directory that an empty --data stands for, or else the given one, as an absolute path.
func DataDir(given string) (string, error) { return filepath.Abs(cmp.Or(given, defaultDataDir())) }

func mustHoldForge(data string) error {
	for _, name := range []string{accounts.File, forgeKeyFile} {
		path := filepath.Join(data, name)
		info, err := os.Stat(path)
		switch {
		case errors.Is(unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS), fs.ErrPermission):
			return explainDenial(data, fmt.Errorf("cannot read %s: %w", path, fs.ErrPermission))
		case err != nil:
			return fault.New(fault.NotFound, "%s holds no forge: %v", data, err).Hint("give the folder that `bailey serve` uses with --data")
		case info.Size() == 0:
			return fault.New(fault.Invalid, "%s is empty", path).Hint("put it back from a backup")
		}
	}
	return nil
}

// explainDenial gives a next step to an error that comes of a file's owner or mode, and leaves any other as it is.
func explainDenial(data string, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return cmp.Or[error](doctor.Owned(data), fault.New(fault.Denied, "%v", err).Hint("`bailey doctor --data %s` names the fix", shellquote.Join(data)))
}

// lockDataDir takes a lock that the kernel releases however the process ends.
// Only the owner of the forge's files gets it, since the files that another wrote would be closed to the server.
func lockDataDir(dir string) (io.Closer, error) {
	if err := doctor.Owned(dir); err != nil {
		return nil, err
	}
	err := durable.MkdirAll(dir)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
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

// lockStopped finds an existing forge, and keeps it from starting.
func lockStopped(given string) (data string, lock io.Closer, err error) {
	if data, err = DataDir(given); err == nil {
		err = mustHoldForge(data)
	}
	if err == nil {
		lock, err = lockDataDir(data)
	}
	return data, lock, err
}

// mustBeWhole keeps a forge that has lost a file from starting as a new one, with a new key or a new first admin.
func mustBeWhole(dir string) error {
	missing := func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0
	}
	if missing(forgeKeyFile) && !missing(stagingDir) {
		return fault.New(fault.Conflict, "a restore into %s was cut short", dir).Hint("run `bailey restore` again")
	}
	repos, _ := os.ReadDir(filepath.Join(dir, "repos"))
	for _, name := range []string{forgeKeyFile, accounts.File} {
		if len(repos) > 0 && missing(name) {
			return fault.New(fault.NotFound, "%s is missing or empty, and the repositories here need it", filepath.Join(dir, name)).Hint("put it back from a backup")
		}
	}
	return nil
}

// loadForgeKey returns the key that is both the SSH host key and the signer of every ledger.
func loadForgeKey(dir string) (ssh.Signer, error) {
	if err := mustBeWhole(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, forgeKeyFile)
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return makeKeyPair(path, "bailey forge")
	}
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(saved)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s is damaged: %v", path, err).Hint("put it back from a backup")
	}
	return key, nil
}

// makeKeyPair writes what ssh-keygen would.
func makeKeyPair(path, comment string) (ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, comment)
	key, signerErr := ssh.NewSignerFromKey(private)
	if err = errors.Join(err, signerErr, durable.MkdirAll(filepath.Dir(path))); err != nil {
		return nil, err
	}
	batch := durable.NewBatch(filepath.Dir(path))
	batch.Write(path, pem.EncodeToMemory(block))
	batch.Write(path+".pub", ssh.MarshalAuthorizedKey(key.PublicKey()))
	return key, batch.Commit()
}

// writeKnownHosts lets the client on this machine trust the forge without asking.
func writeKnownHosts(dir, address string, key ssh.PublicKey) error {
	path, line := filepath.Join(dir, knownHostsFile), knownhosts.Line([]string{address}, key)+"\n"
	if saved, err := os.ReadFile(path); err == nil && string(saved) == line {
		return nil // so that the forge starts on a full disk too
	}
	return os.WriteFile(path, []byte(line), 0o600)
}
