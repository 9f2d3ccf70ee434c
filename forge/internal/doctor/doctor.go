// Package doctor finds what is wrong with a forge's machine and data, and says how to fix it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/owner"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
)

const (
	// Below minFree pushes are about to fail, and below lowFree a repack or a run may.
	minFree = 100 << 20
	lowFree = 2 << 30

	restoreAll = "stop the forge, move the data directory away, and run `bailey restore` with the latest backup"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed means that something does not work.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one thing that was looked at.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Failed reports whether something does not work.
func (c Check) Failed() bool { return c.Status == Failed }

// Exam reports each check as it ends.
type Exam struct {
	Data   string
	Report func(Check)
}

// judge reports a failure with its own hint as the fix, unless one is given.
func (e Exam) judge(name string, err error, fine, fix string) {
	if err == nil {
		e.Report(Check{name, OK, fine, ""})
		return
	}
	cause, hint := fault.CauseOf(err), fault.HintOf(err)
	if fault.KindOf(err) == fault.Conflict { // a later format, which is no damage
		fix = hint
	}
	e.Report(Check{name, Failed, cause, cmp.Or(fix, hint, "see the host requirements in docs/reference/sandbox.md")})
}

// Host checks git, the sandbox and the disk that a folder is on.
func (e Exam) Host(ctx context.Context, dir string) {
	e.judge("git", refs.FindGit(ctx), "installed, and new enough", "")
	e.judge("sandbox", sandbox.Native{}.Probe(ctx), "a command ran in one", "")
	const makeRoom = "free some space or grow the disk; runs/ in the data directory can be deleted while the forge is stopped"
	free, total, err := disk.Space(dir)
	left := fmt.Sprintf("%s of %s free", humanize.IBytes(free), humanize.IBytes(total))
	switch {
	case err != nil || free >= lowFree:
		e.judge("disk", err, left, e.letIn())
	case free >= minFree:
		e.Report(Check{"disk", Warning, left, makeRoom})
	default:
		e.Report(Check{"disk", Failed, left, makeRoom})
	}
}

// NoForge reports a data directory that is missing or empty, which is a failure if somebody named it.
func (e Exam) NoForge(named bool, why error) {
	if named {
		e.judge("data", why, "", "")
		return
	}
	e.Report(Check{"data", Warning, e.Data + " holds no forge", "start one with `bailey serve`, or name another folder with --data"})
}

// Forge checks the data directory, given the outcome of reading its key. It looks no further than it is able to, so
// that it takes no fault of this machine's, or of this user's, for damage.
func (e Exam) Forge(ctx context.Context, key ssh.Signer, keyErr error) {
	if err := e.permissions(); errors.Is(err, fs.ErrPermission) || errors.Is(keyErr, fs.ErrPermission) {
		e.judge("forge key", keyErr, "readable", e.letIn())
		return
	}
	e.judge("forge key", keyErr, "readable", e.keyFromBackup())
	repos, err := accounts.Inspect(ctx, filepath.Join(e.Data, accounts.File))
	if e.judge("accounts", err, "sound", restoreAll); err != nil {
		return
	}
	if n, err := Secrets(ctx, e.Data); n > 0 || err != nil {
		e.judge("vault key", err, "it opens "+english.Plural(n, "secret", ""), "")
	}
	for i, hasGit := 0, refs.FindGit(ctx) == nil; hasGit && i < len(repos) && ctx.Err() == nil; i++ {
		e.repo(ctx, repos[i], key)
	}
}

// Secrets opens and counts a forge's secrets, since a key that is well formed may still be another forge's.
func Secrets(ctx context.Context, data string) (int, error) {
	secrets, err := accounts.Secrets(ctx, filepath.Join(data, accounts.File))
	for i, v := 0, vault.In(data); i < len(secrets) && err == nil; i++ {
		_, err = v.Open(secrets[i].Label, secrets[i].Sealed)
	}
	return len(secrets), err
}

func (e Exam) fromBackup(names ...string) string {
	return "take it from a backup: tar -xzf BACKUP -C " + shellquote.Join(append([]string{e.Data}, names...)...)
}

// keyFromBackup spares the key that is there, which may be the only one that other ledgers can go on with.
func (e Exam) keyFromBackup() string {
	path, fix := filepath.Join(e.Data, "forge_key"), e.fromBackup("forge_key")
	if _, err := os.Lstat(path); err != nil {
		return fix
	}
	return "first keep the current one aside with `" + shellquote.Join("mv", "-i", path, path+".aside") + "`; then " + fix
}

// permissions looks for keys that others can read, and for files that a command run as another user has left.
func (e Exam) permissions() error {
	owned, err := os.Stat(filepath.Join(e.Data, accounts.File)) // since the folder itself may be a volume of root's
	if errors.Is(err, fs.ErrNotExist) {
		owned, err = os.Stat(e.Data)
	}
	if err != nil {
		e.judge("permissions", err, "", e.letIn())
		return err
	}
	uid, fix := owner.Of(owned), ""
	err = fs.WalkDir(os.DirFS(e.Data), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "runs" || name == "lost+found" { // which belong to the sandbox's user, and to root
			return fs.SkipDir
		}
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		path := filepath.Join(e.Data, name)
		holdsKeys := filepath.Dir(name) == "." && (strings.HasSuffix(name, "_key") || strings.HasPrefix(name, accounts.File))
		target := info
		if err == nil && holdsKeys {
			target, err = os.Stat(path) // a link's own mode means nothing
		}
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			fix = e.letIn()
			return fmt.Errorf("cannot look into %s: %w", path, cmp.Or(errors.Unwrap(err), err))
		case name != "." && owner.Of(info) != uid:
			fix = shellquote.Join("sudo", "chown", "-R", owner.Name(uid), e.Data+"/")
			return fmt.Errorf("%s belongs to the user %s, but the forge to %s", path, owner.Name(owner.Of(info)), owner.Name(uid))
		case holdsKeys && owner.Of(target) != uid:
			fix = shellquote.Join("sudo", "chown", owner.Name(uid), path) // with -R it would not follow the link
			return fmt.Errorf("%s leads to a file of the user %s", path, owner.Name(owner.Of(target)))
		case holdsKeys && target.Mode()&0o077 != 0:
			fix = "chmod 600 " + shellquote.Join(path)
			return fmt.Errorf("%s holds keys, and has the mode %o", path, target.Mode().Perm())
		case name == "." && info.Mode()&0o022 != 0:
			fix = "chmod 700 " + shellquote.Join(path)
			return fmt.Errorf("other users can write to %s", path)
		}
		return nil
	})
	e.judge("permissions", err, "the keys are private, and the files have one owner", fix)
	return err
}

// Owned refuses a data directory in which another user has left what a forge starts from.
func Owned(data string) error {
	return owner.Check(os.Geteuid(), data, "lock", "forge_key", vault.KeyFile, accounts.File, accounts.File+"-wal", accounts.File+"-shm", "known_hosts", "repos")
}

// letIn is the fix for a file that this user may not read.
func (e Exam) letIn() string {
	if err := Owned(e.Data); err != nil {
		cause, hint := fault.CauseOf(err), fault.HintOf(err)
		return cause + ", so " + hint
	}
	return "give the user " + owner.Name(os.Geteuid()) + " access to it, with chown or chmod"
}
