// Package dispatch is the one way from a transport into the forge.
//
// A transport proves who calls and hands over the work. The [Dispatcher] checks the credential,
// waits for the caller's turn, and logs and counts the outcome.
package dispatch

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/describe"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/metrics"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
)

// Config is what a [Dispatcher] is made from.
type Config struct {
	Host        *host.Host
	Credentials host.Credentials
	Table       *ops.Table
	Gate        *admission.Gate
	Metrics     *metrics.Metrics
	Log         *slog.Logger
	// HomeName is the name that a followed repository has at its home, and is empty for any other.
	HomeName func(*host.Repo) string
}

// Dispatcher runs calls for all transports.
type Dispatcher struct {
	host.Credentials
	Table *ops.Table

	config Config
}

// New returns a dispatcher for a forge that is open.
func New(config Config) *Dispatcher {
	return &Dispatcher{Credentials: config.Credentials, Table: config.Table, config: config}
}

// Unauthenticated is a refusal of the credential itself, and not of what it was shown for.
type Unauthenticated struct{ Err error }

func (u Unauthenticated) Error() string { return u.Err.Error() }
func (u Unauthenticated) Unwrap() error { return u.Err }

// Request describes the HTTP request that carries a call.
type Request struct {
	Origin string // the client's network, which stands in for the name of an anonymous caller
	Quiet  bool   // it only reads, so a success is logged at the debug level
	// Attach counts the connection as the caller's until detach is called.
	Attach func(ctx context.Context, caller string) (detach func())
}

type requestKey struct{}

// WithRequest tells the calls under ctx which request carries them.
func WithRequest(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

// Do runs work as one call. name goes into the log and the metrics, so it must be one of a fixed few.
func (d *Dispatcher) Do(ctx context.Context, credential host.Credential, name string, work func(context.Context, *host.Call) error) (err error) {
	started, end := time.Now(), d.config.Metrics.Track(name)
	defer func() { end(err) }()
	ctx, call, err := d.config.Host.Begin(ctx, credential)
	if err != nil {
		d.config.Log.Info("refused", "op", name, "error", ForLog(err))
		if fault.KindOf(err) == fault.Denied {
			return Unauthenticated{err}
		}
		return err
	}
	defer call.End()
	ctx, cancel := call.UntilExpiry(accounts.By(ctx, call.Account.Name, call.Identity.Key))
	defer cancel()
	outer := ctx
	ctx = notice.To(ctx, func(warning error) { notice.Warn(outer, d.FillHints(call, warning)) })
	if call.Actor().Human() && call.Account.Name != "" {
		ctx = accounts.Urgent(ctx)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else if err != nil && fault.KindOf(err) == fault.Internal && ctx.Err() != nil {
			err = context.Cause(ctx) // such as a right that was lost meanwhile
		}
		d.log(ctx, call, name, started, err)
		err = d.FillHints(call, err)
	}()
	// A run has a queue of its own, so that it cannot hold up the human who would cancel it.
	queue := call.Account.Name + " " + call.Actor().Run
	if request, overHTTP := ctx.Value(requestKey{}).(Request); overHTTP {
		if call.Account.Name == "" {
			queue = request.Origin
		}
		defer request.Attach(ctx, queue)()
	}
	return d.config.Gate.Admit(ctx, queue, func(ctx context.Context) error {
		if op, _ := d.Table.Lookup(name); op.Waits {
			defer admission.ReleaseSoon(ctx).Stop()
		}
		return work(ctx, call)
	})
}

// Identify says whom a credential proves, if they may act at all.
func (d *Dispatcher) Identify(ctx context.Context, credential host.Credential) (accounts.Actor, error) {
	_, call, err := d.config.Host.Begin(ctx, credential)
	if err != nil {
		return accounts.Actor{}, err
	}
	defer call.End()
	return call.Account, nil
}

// JSON runs an operation within a call, and encodes its output. After a full page of a list, nextOffset is where the next starts.
func (d *Dispatcher) JSON(ctx context.Context, call *host.Call, sig command.Signature, in any) (output []byte, nextOffset int, err error) {
	out, err := d.Table.Answer(ctx, call, sig.Name, in)
	if err != nil {
		return nil, 0, err
	}
	var encoded bytes.Buffer
	err = command.WriteJSON(&encoded, out)
	return encoded.Bytes(), sig.NextOffset(in, out), err
}

// FillHints puts the name of the call's repository into the hints of an error, so that their commands can be pasted.
func (d *Dispatcher) FillHints(call *host.Call, err error) error {
	if err == nil || call.Repo == nil {
		return err
	}
	if name := d.config.HomeName(call.Repo); name != "" {
		err = fault.HomeRepo.Fill(err, name)
	}
	return fault.Repo.Fill(err, call.Repo.Name)
}

func (d *Dispatcher) log(ctx context.Context, call *host.Call, name string, started time.Time, err error) {
	level := slog.LevelInfo
	attrs := []slog.Attr{slog.String("op", name), slog.String("actor", call.Account.Name), slog.Duration("took", time.Since(started))}
	if call.Repo != nil {
		attrs = append(attrs, slog.String("repo", call.Repo.Name))
	}
	if request, _ := ctx.Value(requestKey{}).(Request); err != nil {
		attrs = append(attrs, slog.String("error", ForLog(err)))
		if fault.KindOf(err) == fault.Internal && ctx.Err() == nil {
			level = slog.LevelError
		}
	} else if name == gitwire.UploadPack || request.Quiet {
		level = slog.LevelDebug // polls and pages would drown out the rest
	}
	d.config.Log.LogAttrs(ctx, level, "call", attrs...)
}

// ForLog is an error's cause, with any secret in it masked.
func ForLog(err error) string { return jailer.Mask(fault.CauseOf(err)) }

// Changes reports whether the table has such an operation, and it needs more than to read. A run records those.
func Changes(table *ops.Table, operation string) bool {
	op, known := table.Lookup(operation)
	return known && !slices.Contains([]access.Permission{access.Read, access.Identify, access.Visit}, op.Needs)
}

// Signatures describes every operation.
func (d *Dispatcher) Signatures() (all []command.Signature) {
	for _, op := range d.Table.Ops() {
		all = append(all, op.Signature)
	}
	return all
}

// NoOperation is the refusal of a name that is not in the table.
func NoOperation(name string) error {
	return fault.New(fault.NotFound, "there is no operation %.60q", name).Hint("they are listed in %sopenapi.json", describe.Prefix)
}
