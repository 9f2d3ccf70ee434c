package peering

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places/peer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
	"golang.org/x/crypto/ssh"
)

const (
	firstRetry = time.Second
	maxRetry   = time.Minute
	// maxIdleRounds is how often a home may leave the outbox as it was, as it does once after a lost reply.
	maxIdleRounds        = 3
	maxIdleAnnouncements = 10
)

// Source says where a repository's home is now: the peer, and the repository's name there.
type Source func() (Peer, string, error)

// Config is what a [Follower] works with.
type Config struct {
	Repo
	Key      ssh.Signer
	Source   Source
	Log      *slog.Logger
	Announce func() // a change of its Status
}

// Follower keeps one repository in step with its home. It is safe for concurrent use.
type Follower struct {
	Config
	link *link
	turn chan struct{} // of syncing
	wake tail.Signal
	stop func()
	idle int // syncs in a row that brought nothing; only the background work uses it

	// The turn guards these.
	remote  string // the repository's name at home
	large   bool   // the home uses Git LFS
	refused map[lfs.OID]time.Time

	mu     sync.Mutex
	stored stored
	synced time.Time
	fault  error
}

func newFollower(config Config) *Follower {
	return &Follower{Config: config, link: &link{key: config.Key}, turn: make(chan struct{}, 1), wake: tail.NewSignal(), refused: map[lfs.OID]time.Time{}}
}

// First fills a repository from [refs.Storage.Follow]. Of the Repo it needs no Places, runs or memory.
func First(ctx context.Context, config Config) error {
	f := newFollower(config)
	defer f.link.close()
	peer, remote, err := config.Source()
	if f.remote = remote; err != nil {
		return err
	}
	if err := f.pull(ctx, peer, true); err != nil {
		return err
	}
	return f.tradeLarge(ctx, peer)
}

// Follow syncs in the background until [Follower.Stop].
func Follow(config Config) (*Follower, error) {
	f := newFollower(config)
	if err := f.load(); err != nil {
		return nil, err
	}
	f.stop = tail.Start(context.Background(), tail.Config{Repo: f.Git, Step: f.step, Wake: f.wake,
		Failed: func(_ error, failures int) time.Duration { return tail.Backoff(failures, firstRetry, maxRetry) }}) // the Status has the error
	return f, nil
}

// Stop returns when the work in the background has ended.
func (f *Follower) Stop() {
	f.stop()
	f.link.close()
}

// Wake has the follower sync soon, even while it backs off.
func (f *Follower) Wake() { f.wake.Send() }

// Disconnect ends what is under way, after a change of the home's address or key, or its removal.
func (f *Follower) Disconnect() {
	f.link.close()
	f.Wake()
}

// During does something while no sync is under way.
func (f *Follower) During(ctx context.Context, do func() error) error {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// errIdle has the follower back off from a home that keeps announcing changes and has none, as from one that is down.
var errIdle = errors.New("the home announces changes and has none")

// step syncs, and then waits for a reason to sync again.
func (f *Follower) step(ctx context.Context, before *refs.Snapshot) (again time.Time, err error) {
	stamp := f.stamp()
	err = f.Sync(ctx, false)
	at := f.Git.Snapshot()
	if !at.Follows() {
		return time.Time{}, nil
	}
	if err != nil && !errors.As(err, new(unsent)) {
		return time.Time{}, err
	}
	fruitful, started := at != before || stamp != f.stamp(), time.Now()
	if f.idle++; f.await(ctx, at) || fruitful || time.Since(started) > maxRetry {
		f.idle = 0
	}
	if f.idle > maxIdleAnnouncements {
		return time.Time{}, errIdle
	}
	return time.Now(), nil
}

// await returns when there may be something to sync, and reports whether that is for a reason of this forge's.
func (f *Follower) await(ctx context.Context, at *refs.Snapshot) (local bool) {
	if waiting, _, _ := f.Git.Replication.Outbox(); len(waiting) > 0 && at.Home().Writer {
		return true
	}
	peer, remote, err := f.Source()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	announced := make(chan struct{})
	go func() {
		defer close(announced)
		request := Request{Verb: verbWatch, Repo: remote, ID: at.RepoID(), Have: at.Ledger(), Stamp: f.stamp()}
		_ = f.link.exchange(ctx, peer, request, nil, func(reply, io.Reader) error { return nil }) // the sync meets the same failure
	}()
	select {
	case <-announced:
		return false
	case <-at.Superseded():
	case <-f.wake:
	}
	cancel()
	<-announced
	return true
}

// unsent says that the follower has the home's ledger, and that something else could not pass.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// Sync returns once the home has dealt with all that was in the outbox, and the follower has the home's ledger.
// With reset, that ledger is taken as it is, even if it parts from the follower's copy.
func (f *Follower) Sync(ctx context.Context, reset bool) error {
	return f.During(ctx, func() error {
		if !f.Git.Snapshot().Follows() {
			return nil
		}
		err := f.settle(ctx, reset)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return f.note(err, reset)
	})
}

func (f *Follower) settle(ctx context.Context, reset bool) (err error) {
	var peer Peer
	if peer, f.remote, err = f.Source(); err != nil {
		return err
	}
	if fork := f.Status().Fork; fork != nil && !reset {
		return fork
	}
	if reset {
		if err := f.pull(ctx, peer, true); err != nil {
			return err
		}
	}
	var largeErr error
	if err = f.tradeEntries(ctx, peer); err == nil || errors.As(err, new(unsent)) {
		largeErr = f.tradeLarge(ctx, peer)
	}
	if ended := f.handedOver(peer); ended != nil {
		if largeErr != nil {
			return largeErr
		}
		return ended
	}
	if largeErr != nil {
		return unsent{errors.Join(err, largeErr)}
	}
	return err
}

// handedOver says how to go on, if the ledger ends with the peer signing it over to another forge.
func (f *Follower) handedOver(peer Peer) error {
	at := f.Git.Snapshot()
	home := at.Home()
	if !strings.EqualFold(home.Peer, peer.Name) || home.Key == refs.KeyLine(peer.Key) {
		return nil
	}
	// The keys also differ between a `peer add --replace` and the next pull.
	if last, err := f.Git.Replication.EntryAt(at, home.Seq); err != nil || last.Kind != "handover" {
		return err
	}
	if home.Key == refs.KeyLine(f.Key.PublicKey()) {
		return fault.New(fault.Conflict, "%s has handed the repository over to this forge", peer.Name).
			Hint("local work is kept; an admin here makes this forge the home with `repo adopt {repo} --yes`")
	}
	return fault.New(fault.Conflict, "%s has handed the repository over to the forge with the key %s", peer.Name, home.Key).
		Hint("local work is kept; once that forge has adopted it, and shares it with this one as a peer, an admin here runs `repo follow NEW_HOME {repo}`")
}

func (f *Follower) tradeEntries(ctx context.Context, peer Peer) error {
	target, idle, pulled := f.Git.Snapshot().Seq(), 0, false
	for last := (object.ID{}); ; pulled = true {
		waiting, after, err := f.Git.Replication.Outbox()
		if err != nil || pulled && (len(waiting) == 0 || (waiting[0].Seq > target && waiting[0].Synced == nil)) {
			return err
		}
		var refusal error
		if home := f.Git.Snapshot().Home(); home.Writer {
			refusal = f.send(ctx, peer, waiting, after)
		} else if pulled {
			return unsent{fault.New(fault.Denied, "%d local changes are not sent, since %s shares the repository with this forge as a reader", len(waiting), peer.Name).
				Hint("they are kept; a maintainer there can run `repo share %s %s writer`", f.remote, home.Alias)}
		}
		// A refusal may be of something that a pull mends, such as a role that has changed.
		if refusal != nil && fault.KindOf(refusal) != fault.Denied {
			return refusal
		}
		if err := f.pull(ctx, peer, false); err != nil || f.handedOver(peer) != nil {
			return err
		}
		if idle++; after != last {
			idle, last = 0, after
		}
		if idle > maxIdleRounds {
			if refusal != nil {
				return refusal
			}
			return fault.New(fault.Conflict, "the peer %s does not take this forge's work", peer.Name).Hint("it is kept; ask that forge's admin")
		}
	}
}

func (f *Follower) request(verb string) Request {
	at := f.Git.Snapshot()
	return Request{Verb: verb, Repo: f.remote, ID: at.RepoID(), Have: at.Ledger(), Stamp: f.stamp()}
}

// pull applies what the home has beyond this copy. If the home was restored and has less, it first gives that back.
func (f *Follower) pull(ctx context.Context, peer Peer, whole bool) error {
	for returned := false; ; returned = true {
		request, lacks := f.request(verbPull), (*refs.Position)(nil)
		if whole {
			request.Have = refs.Position{}
		}
		err := f.link.exchange(ctx, peer, request, nil, func(answer reply, pack io.Reader) error {
			if answer.Restoring && !returned {
				if behind, err := f.Git.Replication.Continues(f.Git.Snapshot(), answer.Ledger); behind || err != nil {
					lacks = &answer.Ledger
					return err
				}
			}
			return f.apply(ctx, peer, answer, pack, whole)
		})
		if err != nil || lacks == nil {
			return err
		}
		at := f.Git.Snapshot()
		err = f.link.exchange(ctx, peer, f.request(verbReturn), func(w io.Writer) error { return f.Git.Replication.WriteSince(ctx, w, at, *lacks) },
			func(reply, io.Reader) error { return nil })
		if err != nil {
			return err
		}
	}
}

func (f *Follower) apply(ctx context.Context, from Peer, answer reply, pack io.Reader, whole bool) error {
	if !validName.MatchString(answer.As) {
		return fault.New(fault.Invalid, "the peer %s has a name for this forge that no forge can have", from.Name)
	}
	objects := f.Git.NewQuarantine()
	defer objects.Close()
	pulled := refs.Pulled{
		Incoming: refs.Incoming{Objects: objects, Tip: answer.Ledger.Entry, Signer: from.Key, Whole: whole},
		Peer:     from.Name, Alias: answer.As, Writer: answer.Writer, Keep: f.keepLocal,
		Again: func(u refs.Update) bool { return peer.DropsComments(objects, u) },
	}
	if !answer.Pack {
		pack, pulled.Tip = nil, cmp.Or(f.parting(objects, answer), pulled.Tip)
	}
	f.large = answer.Large
	err := f.Erasing(ctx, func() error { return f.Jailer.Sync(ctx, pulled, pack, answer.Large) })
	if refusal, ok := errors.AsType[*fault.Error](err); ok && !mayPass(err) {
		return refusal.WithCause("what the peer %s sent is refused: %s", from.Name, fault.CauseOf(err))
	} else if err != nil {
		return err
	}
	return f.keepVerdicts(answer)
}

// parting is the entry that best says why the home's ledger does not go on from this copy: an epoch that
// this lacks, before one that merely differs. It is zero if the home has shown none.
func (f *Follower) parting(objects *refs.Quarantine, answer reply) (id object.ID) {
	if answer.Epoch != nil {
		epoch := refs.Entry{ID: objects.Put(object.KindCommit, answer.Epoch)}
		err := refs.ReadRecord(objects, epoch.ID, recordVersion, &epoch)
		if has, _ := f.Git.Replication.Continues(f.Git.Snapshot(), refs.Position{Entry: epoch.ID, Seq: epoch.Seq}); err != nil || !has {
			return epoch.ID // verifying it meets any failure again
		}
	}
	if answer.Parting != nil {
		id = objects.Put(object.KindCommit, answer.Parting)
	}
	return id
}

func (f *Follower) keepLocal(ref string, waiting bool, home *refs.Snapshot) ([]string, error) {
	ofPlace, err := peer.Keep(f.Places, ref, waiting, home)
	if err != nil {
		return nil, err
	}
	ofRun, err := f.Runs.Keep(ref, home)
	return append(ofPlace, ofRun...), err
}
