package forge

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

// attend is what every transport does around one piece of work. name goes into the log, so it holds no argument.
func (f *Forge) attend(ctx context.Context, credential core.Credential, name string, work func(context.Context, ops.Call) error) error {
	started := time.Now()
	ctx, call, err := f.core.Begin(ctx, credential)
	if err != nil {
		f.config.Log.Info("refused", "op", name, "error", causeOf(err))
		return err
	}
	defer call.End()
	ctx = accounts.By(ctx, call.Account.Name, call.Identity.Key)
	if err = work(ctx, ops.Call{Call: call}); fault.KindOf(err) == fault.Internal && err != nil {
		err = cmp.Or(context.Cause(ctx), err) // a call that was ended says why
	}
	logCall(ctx, call, name, started, err)
	return err
}

// operate runs one operation, and returns its output.
func (f *Forge) operate(ctx context.Context, credential core.Credential, name string, in any) (out any, err error) {
	err = f.attend(ctx, credential, name, func(ctx context.Context, call ops.Call) (err error) {
		out, err = f.table.Call(ctx, call, name, in)
		return err
	})
	return out, err
}

func logCall(ctx context.Context, call *core.Call, name string, started time.Time, err error) {
	level := slog.LevelInfo
	attrs := []slog.Attr{slog.String("op", name), slog.String("actor", call.Account.Name), slog.Duration("took", time.Since(started))}
	if call.Repo != nil {
		attrs = append(attrs, slog.String("repo", call.Repo.Name))
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", causeOf(err)))
		if fault.KindOf(err) == fault.Internal && ctx.Err() == nil {
			level = slog.LevelError
		}
	} else if name == "git-upload-pack" {
		level = slog.LevelDebug // polls would drown out the rest
	}
	call.Log.LogAttrs(ctx, level, "call", attrs...)
}

func causeOf(err error) string {
	cause, _, _ := strings.Cut(jailer.Mask(err.Error()), "\nhint: ")
	return cause
}
