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

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/owner"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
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

// Run examines this machine and a data directory, and changes neither. The forge may be running.
// The default directory, which an empty name stands for, need not hold a forge yet.
// Without an address for Nomad, it checks the cluster that the forge last had, if any.
func Run(ctx context.Context, given, nomadAddress string, report func(Check)) error {
	data, err := datadir.Path(given)
	if err != nil {
		return err
	}
	e := exam{data, report}
	existing := data
	for range datadir.MissingFolders(data) {
		existing = filepath.Dir(existing)
	}
	e.host(ctx, existing)
	key, keyErr := datadir.ReadKey(data)
	_, noStaging := os.Stat(filepath.Join(data, datadir.StagingDir))
	switch entries, err := os.ReadDir(data); {
	case len(entries) == 0 && !errors.Is(err, fs.ErrPermission):
		e.noForge(given != "", datadir.CheckForge(data))
	case keyErr != nil && noStaging == nil:
		e.noForge(true, fault.New(fault.Invalid, "a restore into %s has not finished", data).Hint("if none is under way, run `bailey restore` again"))
	default:
		e.forge(ctx, key, keyErr)
	}
	e.cluster(ctx, nomadAddress)
	return context.Cause(ctx)
}

// exam reports each check as it ends.
type exam struct {
	data   string
	report func(Check)
}

// outcome reports a check as passed or failed. Unless a fix is given, the error's hint is the fix.
func (e exam) outcome(name string, err error, fine, fix string) {
	if err == nil {
		e.report(Check{name, OK, fine, ""})
		return
	}
	cause, hint := fault.CauseOf(err), fault.HintOf(err)
	if fault.KindOf(err) == fault.Conflict { // a later format, which is no damage
		fix = hint
	}
	e.report(Check{name, Failed, cause, cmp.Or(fix, hint, "see the host requirements in docs/reference/sandbox.md")})
}

// host checks git, the sandbox and the disk that a folder is on.
func (e exam) host(ctx context.Context, dir string) {
	e.outcome("git", refs.FindGit(ctx), "installed, and new enough", "")
	if err := (sandbox.Native{}).Probe(ctx); err != nil && e.hasCluster() {
		e.report(Check{"sandbox", Warning, fault.CauseOf(err), "nothing, unless this machine is also a node, since the forge executes its jobs on its cluster"})
	} else {
		e.outcome("sandbox", err, "a command ran in one", "")
	}
	const makeRoom = "free some space or grow the disk; runs/ in the data directory can be deleted while the forge is stopped"
	free, total, err := disk.Space(dir)
	left := fmt.Sprintf("%s of %s free", humanize.IBytes(free), humanize.IBytes(total))
	switch {
	case err != nil || free >= lowFree:
		e.outcome("disk", err, left, e.accessFix())
	case free >= minFree:
		e.report(Check{"disk", Warning, left, makeRoom})
	default:
		e.report(Check{"disk", Failed, left, makeRoom})
	}
}

// noForge reports a data directory that is missing or empty, which is a failure if somebody named it.
func (e exam) noForge(named bool, why error) {
	if named {
		e.outcome("data", why, "", "")
		return
	}
	e.report(Check{"data", Warning, e.data + " holds no forge", "start one with `bailey serve`, or name another folder with --data"})
}

// forge checks the data directory, given the outcome of reading its key. It stops where this machine or this user
// cannot look, so that a missing git or a denied read is not reported as damage.
func (e exam) forge(ctx context.Context, key ssh.Signer, keyErr error) {
	if err := e.permissions(); errors.Is(err, fs.ErrPermission) || errors.Is(keyErr, fs.ErrPermission) {
		e.outcome("forge key", keyErr, "readable", e.accessFix())
		return
	}
	e.outcome("forge key", keyErr, "readable", e.keyFromBackup())
	repos, err := accounts.Inspect(ctx, filepath.Join(e.data, accounts.File))
	if e.outcome("accounts", err, "sound", restoreAll); err != nil {
		return
	}
	if n, err := Secrets(ctx, e.data); n > 0 || err != nil {
		e.outcome("vault key", err, "it opens "+english.Plural(n, "secret", ""), "")
	}
	if refs.FindGit(ctx) != nil { // which has been reported
		return
	}
	for _, repo := range repos {
		if ctx.Err() == nil {
			e.repo(ctx, repo, key)
		}
	}
}

// Secrets opens and counts a forge's secrets, since a key that is well formed may still be another forge's.
func Secrets(ctx context.Context, data string) (int, error) {
	secrets, err := accounts.Secrets(ctx, filepath.Join(data, accounts.File))
	if err != nil {
		return 0, err
	}
	v := vault.In(data)
	for _, secret := range secrets {
		if _, err := v.Open(secret.Label, secret.Sealed); err != nil {
			return 0, err
		}
	}
	return len(secrets), nil
}

func (e exam) fromBackup(names ...string) string {
	return "take it from a backup: tar -xzf BACKUP -C " + shellquote.Join(append([]string{e.data}, names...)...)
}

// keyFromBackup has the present key kept, since some ledgers may be signed with it.
func (e exam) keyFromBackup() string {
	path, fix := filepath.Join(e.data, datadir.KeyFile), e.fromBackup(datadir.KeyFile)
	if _, err := os.Lstat(path); err != nil {
		return fix
	}
	return "first keep the current one aside with `" + shellquote.Join("mv", "-i", path, path+".aside") + "`; then " + fix
}

// permissions looks for keys that others can read, and for files that a command run as another user has left.
func (e exam) permissions() error {
	owned, err := os.Stat(filepath.Join(e.data, accounts.File)) // since the folder itself may be a volume of root's
	if errors.Is(err, fs.ErrNotExist) {
		owned, err = os.Stat(e.data)
	}
	if err != nil {
		e.outcome("permissions", err, "", e.accessFix())
		return err
	}
	uid, fix := owner.Of(owned), ""
	err = fs.WalkDir(os.DirFS(e.data), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "runs" || name == "lost+found" { // which belong to the sandbox's user, and to root
			return fs.SkipDir
		}
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		path := filepath.Join(e.data, name)
		holdsKeys := filepath.Dir(name) == "." && (strings.HasSuffix(name, "_key") || strings.HasPrefix(name, accounts.File))
		target := info
		if err == nil && holdsKeys {
			target, err = os.Stat(path) // a link's own mode means nothing
		}
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			fix = e.accessFix()
			if inPath, ok := errors.AsType[*fs.PathError](err); ok {
				err = inPath.Err
			}
			return fmt.Errorf("cannot look into %s: %w", path, err)
		case name != "." && owner.Of(info) != uid:
			fix = shellquote.Join("sudo", "chown", "-R", owner.Name(uid), e.data+"/")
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
	e.outcome("permissions", err, "the keys are private, and the files have one owner", fix)
	return err
}

// accessFix is the fix for a file that this user may not read.
func (e exam) accessFix() string {
	if err := datadir.CheckOwner(e.data); err != nil {
		return fault.CauseOf(err) + ", so " + fault.HintOf(err)
	}
	return "give the user " + owner.Name(os.Geteuid()) + " access to it, with chown or chmod"
}
