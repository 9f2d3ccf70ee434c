package runs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/scrub"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs"
)

// maxShellResult bounds each stream of a command whose output is returned, and not shown as it comes.
const maxShellResult = 1 << 20

const maskedSecret = "[secret]"

// shells handles `run shell`.
type shells struct {
	*handlers
	audit accounts.AuditStore
}

func (svc shells) op() ops.Op {
	return ops.Handle(api.RunShellOp, svc.runShell, func(*command.Printer, api.ShellResult) {})
}

// mayEnter also has the call end as soon as its caller may no longer steer the run.
func (svc shells) mayEnter(ctx context.Context, c *host.Call, id string) error {
	if c.Actor().Run != "" {
		return fault.New(fault.Denied, "permission denied: a run cannot open a shell").Hint("read another run's files with `run file`")
	}
	caller, err := svc.steering(ctx, c, id)
	if err != nil {
		return err
	}
	v, err := svc.Of(c.Repo).Get(id)
	if err != nil || slices.Contains([]string{v.Run.StartedBy, v.Run.Actor.Name, v.Run.Actor.Owner}, caller.Name) {
		return err
	}
	return c.Authorize(ctx, host.Need{Permission: access.Maintain, Repo: c.Repo.Name})
}

func (svc shells) runShell(ctx context.Context, c *host.Call, in api.RunShell) (out api.ShellResult, err error) {
	if err := svc.mayEnter(ctx, c, in.ID); err != nil {
		return out, err
	}
	var stdout, stderr shellResult
	console, converses := command.Console(ctx)
	if !converses && len(in.Command) == 0 {
		return out, fault.New(fault.Usage, "a shell needs a command line without --json").Hint("name a command, or use `bailey run shell %s %s`", c.Repo.Name, in.ID)
	} else if !converses {
		console = command.Stdio{Out: &stdout, Err: &stderr}
	}
	secrets := c.Repo.Jailer.Secrets.Values()
	maskedOut, maskedErr := &scrub.Writer{To: console.Out, Set: secrets, Mask: maskedSecret}, &scrub.Writer{To: console.Err, Set: secrets, Mask: maskedSecret}
	session := runs.ShellSession{Command: in.Command, Stdin: console.In, Stdout: maskedOut, Stderr: maskedErr, Signals: console.Signals}
	notices := io.Discard
	if converses {
		notices = plainText{console.Err}
	}
	if t := console.Terminal; t != nil {
		session.Terminal, session.Resized, session.Stdin, session.Stdout = &runs.Terminal{Name: t.Name, Size: t.Size}, t.Resized, t.Keys, maskedScreen{t.Screen, secrets}
	}
	begin := func(inCopy bool) error {
		where := "in its sandbox"
		if out.Copy = inCopy; inCopy {
			where = "in a copy"
		} else if err := svc.maySpend(ctx, c, in.ID); err != nil { // the sandbox can call the run's model
			return err
		}
		if inCopy && console.Terminal != nil {
			fmt.Fprintln(notices, "bailey: this is a copy of the run's files, and nothing that you do here is kept")
		}
		return svc.audit.Note(ctx, api.RunShellOp.Name, c.Repo.Name, fmt.Sprintf("%s %s %.500s", in.ID, where, c.Repo.Jailer.Mask(command.Quote(in.Command))))
	}
	out.ExitCode, err = runs.Shell{ShellSession: session, Run: in.ID, User: c.Account.Name, Notices: notices, Begin: begin}.Open(ctx, svc.Of(c.Repo))
	if err != nil {
		return out, err
	}
	err = errors.Join(maskedOut.Close(), maskedErr.Close())
	out.Stdout, out.Stderr = c.Repo.Jailer.Mask(stdout.String()), c.Repo.Jailer.Mask(stderr.String())
	return out, err
}

// maskedScreen masks each write by itself. Holding back what could start a secret would hold back the echo of a key.
type maskedScreen struct {
	to      io.Writer
	secrets *scrub.Set
}

func (s maskedScreen) Write(p []byte) (int, error) {
	_, err := io.WriteString(s.to, s.secrets.Replace(string(p), maskedSecret))
	return len(p), err
}

// plainText keeps a set-up hook's output from driving the user's terminal.
type plainText struct{ to io.Writer }

func (t plainText) Write(p []byte) (int, error) {
	_, err := io.WriteString(t.to, text.Block(string(p)))
	return len(p), err
}

type shellResult struct{ strings.Builder }

func (r *shellResult) Write(p []byte) (int, error) {
	if r.Len()+len(p) > maxShellResult {
		return 0, fault.New(fault.Limit, "the command printed more than %d MiB, and was ended", maxShellResult>>20).
			Hint("have it print less, or use the command line without --json")
	}
	return r.Builder.Write(p)
}
