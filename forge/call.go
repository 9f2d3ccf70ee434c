package forge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
)

// unauthenticated is a refusal of the credential itself, as opposed to what it was shown for.
type unauthenticated struct{ error }

func (u unauthenticated) Unwrap() error { return u.error }

// attend is what every transport does around one piece of work.
// name goes into the log and the metrics, so it is one of a fixed few.
func (f *Forge) attend(ctx context.Context, credential core.Credential, name string, work func(context.Context, ops.Call) error) (err error) {
	started := time.Now()
	defer f.metrics.track(name)(&err)
	ctx, call, err := f.core.Begin(ctx, credential)
	if err != nil {
		f.config.Log.Info("refused", "op", name, "error", causeOf(err))
		if fault.KindOf(err) == fault.Denied {
			return unauthenticated{err}
		}
		return err
	}
	defer call.End()
	ctx, cancel := call.UntilExpiry(accounts.By(ctx, call.Account.Name, call.Identity.Key))
	defer cancel()
	caller := ctx
	ctx = notice.To(ctx, func(warning error) { notice.Warn(caller, withNames(caller, call, warning)) })
	if call.Actor().Human() && call.Account.Name != "" {
		ctx = accounts.Urgent(ctx)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else if err != nil && fault.KindOf(err) == fault.Internal {
			err = cmp.Or(context.Cause(ctx), err) // a call that was ended says why
		}
		logCall(ctx, call, name, started, err)
		err = withNames(ctx, call, err)
	}()
	queue := queueOf(ctx, call)
	if visit, ok := ctx.Value(visitKey{}).(visit); ok {
		defer visit.conn.serve(ctx, queue)()
	}
	return f.lanes.call(ctx, queue, name, func(ctx context.Context) error { return work(ctx, ops.Call{Call: call}) })
}

// withNames fills the call's repository into the hints of its error, so that they can be pasted.
func withNames(ctx context.Context, call *core.Call, err error) error {
	if err == nil || call.Repo == nil {
		return err
	}
	if call.Repo.Follower() != nil {
		follows, _ := call.Accounts.Peers.Follows(ctx) // without them the blank stays
		for _, follow := range follows {
			if strings.EqualFold(follow.Repo, call.Repo.Name) {
				err = fault.HomeRepo.Fill(err, follow.Remote)
			}
		}
	}
	return fault.Repo.Fill(err, call.Repo.Name)
}

// callJSON runs one operation, with JSON in and out.
func (f *Forge) callJSON(ctx context.Context, credential core.Credential, name string, input []byte) (output []byte, err error) {
	op, ok := f.table.Lookup(name)
	if !ok {
		return nil, noOperation(name)
	}
	err = f.attend(ctx, credential, op.Name, func(ctx context.Context, call ops.Call) error {
		in, err := op.Decode(bytes.NewReader(input))
		if err == nil {
			output, _, err = f.inJSON(ctx, call, op.Signature, in)
		}
		return err
	})
	return output, err
}

// inJSON also says, after a full page of a list, where the next starts.
func (f *Forge) inJSON(ctx context.Context, call ops.Call, sig command.Signature, in any) (output []byte, nextOffset int, err error) {
	out, err := f.table.Answer(ctx, call, sig.Name, in)
	if err != nil {
		return nil, 0, err
	}
	var encoded bytes.Buffer
	err = command.WriteJSON(&encoded, out)
	return encoded.Bytes(), sig.NextOffset(in, out), err
}

func logCall(ctx context.Context, call *core.Call, name string, started time.Time, err error) {
	level := slog.LevelInfo
	attrs := []slog.Attr{slog.String("op", name), slog.String("actor", call.Account.Name), slog.Duration("took", time.Since(started))}
	if call.Repo != nil {
		attrs = append(attrs, slog.String("repo", call.Repo.Name))
	}
	if visit, _ := ctx.Value(visitKey{}).(visit); err != nil {
		attrs = append(attrs, slog.String("error", causeOf(err)))
		if fault.KindOf(err) == fault.Internal && ctx.Err() == nil {
			level = slog.LevelError
		}
	} else if name == uploadPack || visit.reading {
		level = slog.LevelDebug // polls and pages would drown out the rest
	}
	call.Log.LogAttrs(ctx, level, "call", attrs...)
}

func causeOf(err error) string { return jailer.Mask(fault.CauseOf(err)) }
