package forge

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

// knowsKey also lets a disabled actor connect, so that it can be told why it is refused.
func (f *Forge) knowsKey(ctx context.Context, fingerprint string) bool {
	_, err := f.core.Accounts.ActorByKey(ctx, fingerprint)
	return err == nil
}

func (f *Forge) serveSSH(ctx context.Context, s sshd.Session) (exit int) {
	started := time.Now()
	words, err := command.Split(s.Command)
	if err != nil {
		return command.Report(s.Err, err)
	}
	ctx, call, err := f.core.Begin(ctx, f.core.KeyCredential(s.Fingerprint))
	if err != nil {
		f.config.Log.Info("refused", "key", s.Fingerprint, "remote", s.Remote, "error", err)
		return command.Report(s.Err, err)
	}
	defer call.End()
	name, path := gitService(words)
	if name == "" {
		name = f.operationName(words)
		exit, err = f.table.Main(ctx, ops.Call{Call: call}, words, command.Stdio{In: s.In, Out: s.Out, Err: s.Err})
	} else if err = serveGit(ctx, call, name, path, s); err != nil {
		if exit = 1; !errors.As(err, new(reported)) {
			command.Report(s.Err, err)
		}
	}
	logCall(ctx, call, name, started, err)
	return exit
}

// gitService recognises both spellings: git-upload-pack PATH, and git upload-pack PATH.
func gitService(words []string) (service, path string) {
	if len(words) == 3 && words[0] == "git" {
		words = []string{"git-" + words[1], words[2]}
	}
	if len(words) == 2 && strings.HasPrefix(words[0], "git-") {
		return words[0], words[1]
	}
	return "", ""
}

func serveGit(ctx context.Context, call *core.Call, service, path string, s sshd.Session) error {
	permission, served := map[string]access.Permission{"git-upload-pack": access.Read, "git-receive-pack": access.Write}[service]
	if !served || path == "" {
		return fault.New(fault.Invalid, "of git's services, the forge has only fetch and push, on a named repository").Hint("clone the repository, and work in the clone")
	}
	if err := call.Authorize(ctx, core.Need{Permission: permission, Repo: path}); err != nil {
		return err
	}
	if permission == access.Write {
		if err := gitwire.AdvertisePush(s.Out, call.Repo.Git); err != nil {
			return err
		}
		return receivePush(ctx, call, s.In, s.Out, s.Err)
	}
	version := gitwire.Version(s.GitProtocol)
	if err := gitwire.AdvertiseFetch(s.Out, call.Repo.Git, version); err != nil {
		return err
	}
	return gitwire.Fetch(ctx, call.Repo.Git, version, false, s.In, s.Out)
}

// operationName is all of a command line that goes into the log, since its arguments may be secret.
func (f *Forge) operationName(words []string) string {
	for n := min(len(words), 2); n > 0; n-- {
		if op, ok := f.table.Lookup(strings.Join(words[:n], " ")); ok {
			return op.Name
		}
	}
	return "other"
}

func logCall(ctx context.Context, call *core.Call, name string, started time.Time, err error) {
	level := slog.LevelInfo
	attrs := []slog.Attr{slog.String("op", name), slog.String("actor", call.Account.Name), slog.Duration("took", time.Since(started))}
	if call.Repo != nil {
		attrs = append(attrs, slog.String("repo", call.Repo.Name))
	}
	if err != nil {
		cause, _, _ := strings.Cut(jailer.Mask(err.Error()), "\nhint: ")
		attrs = append(attrs, slog.String("error", cause))
		if fault.KindOf(err) == fault.Internal && ctx.Err() == nil {
			level = slog.LevelError
		}
	} else if name == "git-upload-pack" {
		level = slog.LevelDebug // polls would drown out the rest
	}
	call.Log.LogAttrs(ctx, level, "call", attrs...)
}
