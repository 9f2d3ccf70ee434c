package peering

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// maxWatch is how long a follower goes without a poll, if nothing is announced.
const maxWatch = 5 * time.Minute

// Guest is a peer at work in a repository that is shared with it.
type Guest struct {
	Peer
	Repo
	Writer bool
	// Turn keeps the peer's offers to this repository in order.
	Turn *sync.Mutex
	// CaughtUp is set while a restored home waits to hear from this peer, and is called once that has nothing newer.
	CaughtUp func(context.Context) error
	Changed  func() <-chan struct{} // is closed at any change in the forge
}

// Serve answers one request. An error that it returns has not been told to the peer, or came too late for that.
func Serve(ctx context.Context, g Guest, request Request, in io.Reader, out io.Writer) error {
	answer := reply{Version: protocolVersion, As: g.Name, Writer: g.Writer}
	var pack func() error
	err := whileBeating(out, func() (err error) {
		if id := g.Git.Snapshot().RepoID(); !request.ID.IsZero() && request.ID != id {
			return fault.New(fault.Conflict, "its %s is another repository now: the ID is %s, not %s", request.Repo, id.Short(), request.ID.Short()).
				Hint("keep this copy with `repo adopt {repo} --yes`, or delete it and follow again; to have both, follow with --as NAME")
		}
		switch request.Verb {
		case verbPull:
			pack, err = g.pull(ctx, request, &answer, out)
		case verbWatch:
			g.watch(ctx, request)
		case verbOffer:
			answer.Outcome, err = g.offer(ctx, request, in)
		case verbReturn:
			err = g.reclaim(ctx, request, in)
		case verbLarge:
			pack, err = g.listLarge(request, &answer, out)
		case verbUpload:
			err = g.takeLarge(ctx, request, in)
		default:
			err = fault.New(fault.Invalid, "this forge does not know the request %.20q", request.Verb).Hint("upgrade bailey")
		}
		return err
	})
	if err != nil {
		return err
	}
	answer.Pack = pack != nil && request.Verb == verbPull
	if err := writeMessage(out, answer); err != nil || pack == nil {
		return err
	}
	return pack()
}

// whileBeating writes blank lines for as long as work takes.
func whileBeating(out io.Writer, work func() error) error {
	var beating sync.WaitGroup
	done := make(chan struct{})
	beating.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(heartbeat):
				_, _ = io.WriteString(out, "\n") // the reply meets the same failure
			}
		}
	})
	defer beating.Wait()
	defer close(done)
	return work()
}

func (g Guest) pull(ctx context.Context, request Request, answer *reply, out io.Writer) (pack func() error, err error) {
	at := g.Git.Snapshot()
	continues, err := g.Git.Replication.Continues(at, request.Have)
	if err == nil && continues && g.CaughtUp != nil {
		err = g.CaughtUp(ctx)
	}
	if err == nil && continues && g.Writer { // its key may have been replaced
		err = NameWriter(ctx, g.Repo, g.Key, refs.Actor{Name: g.Git.Forge().Name})
	}
	if continues {
		at = g.Git.Snapshot()
	}
	answer.Large = g.Git.LFS().InUse()
	if answer.Ledger, answer.Stamp = at.Ledger(), g.Jailer.Pushes.StoppedStamp(g.Name); err == nil && answer.Stamp != request.Stamp {
		answer.Verdicts, err = g.Jailer.Pushes.StoppedFrom(g.Name, maxVerdicts)
	}
	switch {
	case err != nil || request.Have.Entry == at.Tip():
		return nil, err
	case continues:
		return func() error { return g.Git.Replication.WriteSince(ctx, out, at, request.Have) }, nil
	}
	answer.Restoring = g.CaughtUp != nil
	return nil, g.showParting(at, max(min(request.Have.Seq, at.Seq()), 1), answer)
}

// showParting gives an entry that differs from the follower's, and the epoch before that, which may be the reason.
func (g Guest) showParting(at *refs.Snapshot, seq int, answer *reply) error {
	entry, err := g.Git.Replication.EntryAt(at, seq)
	if err == nil {
		answer.Parting, err = object.ReadAs(g.Git, entry.ID, object.KindCommit)
	}
	if err != nil || entry.Federation == nil || entry.Federation.Epoch == 0 {
		return err
	}
	if entry, err = g.Git.Replication.EntryAt(at, entry.Federation.Epoch); err == nil {
		answer.Epoch, err = object.ReadAs(g.Git, entry.ID, object.KindCommit)
	}
	return err
}

// watch is how a home announces changes: it answers once there is one.
func (g Guest) watch(ctx context.Context, request Request) {
	for poll := time.After(maxWatch); ; {
		changed := g.Changed()
		if g.Git.Snapshot().Tip() != request.Have.Entry || g.Jailer.Pushes.StoppedStamp(g.Name) != request.Stamp {
			return
		}
		select {
		case <-changed:
		case <-poll:
			return
		case <-ctx.Done():
			return // the pull that follows says why
		}
	}
}

func (g Guest) reclaim(ctx context.Context, request Request, in io.Reader) error {
	if g.CaughtUp == nil {
		return fault.New(fault.Denied, "only a restored home takes its entries back")
	}
	objects := g.Git.NewQuarantine()
	defer objects.Close()
	if err := objects.ReceiveImport(ctx, in); err != nil {
		return err
	}
	return g.Erasing(ctx, func() error {
		if has, err := g.Git.Replication.Continues(g.Git.Snapshot(), request.Have); err != nil {
			return err
		} else if has {
			return ctx.Err() // another follower was first
		}
		return g.Jailer.Reclaim(ctx, objects, request.Have.Entry)
	})
}

// NameWriter puts a peer's key into the ledger, once, so that anybody can tell that peer's outbox from a forged one.
func NameWriter(ctx context.Context, repo Repo, key ssh.PublicKey, by refs.Actor) error {
	for {
		at := repo.Git.Snapshot()
		if writable := repo.Git.Writable() == nil; at.HasWriter(key) || !writable {
			return nil
		}
		_, err := repo.Jailer.Admit(ctx, refs.Transaction{
			Kind: refs.KindReceipt, Actor: by, Receipt: &refs.Receipt{Peer: ssh.FingerprintSHA256(key)}, Assumes: map[string]object.ID{refs.LedgerRef: at.Tip()},
		})
		if !errors.Is(err, refs.ErrStale) {
			return err
		}
	}
}
