package peering

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/places/peer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// unnamed stands in a refusal for an actor whose name is itself the trouble.
const unnamed = "unknown"

// Profile is one of a peer's actors, by their name here: an agent who may revise that peer's Places, and no more.
func Profile(actor refs.Actor) identity.Profile {
	actor.Agent, actor.Key = true, ""
	return identity.Profile{Pusher: jailer.Pusher{Actor: actor}, MayRevise: func(_ context.Context, _, owner string) (bool, error) {
		return refs.PeerOf(owner) == refs.PeerOf(actor.Name), nil
	}}
}

// offer takes the entry of a peer's outbox that comes after the last one taken. The receipt goes into the
// same transaction as the work, so a crash cannot have it done twice.
func (g Guest) offer(ctx context.Context, request Request, in io.Reader) (outcome string, err error) {
	if !g.Writer {
		return "", fault.New(fault.Denied, "%s is shared with %s as a reader", request.Repo, g.Name)
	}
	if err := g.Git.Writable(); err != nil {
		return "", err
	}
	records := loose{}
	entry, err := g.authentic(records, request)
	if err != nil {
		return "", err
	}
	for _, record := range request.Records {
		records.add(record)
	}
	objects := g.Git.NewQuarantine()
	defer objects.Close()
	sent, refusal := cargoOf(records, entry)
	if fault.KindOf(refusal) == fault.Conflict {
		return "", refusal // a newer format can be taken after an upgrade
	}
	if refusal == nil && request.Pack {
		if refusal = objects.Receive(ctx, g.Jailer.Quota.Metered(quota.Records, in)); refusal != nil && (fault.KindOf(refusal) != fault.Limit || mayPass(refusal)) {
			return "", refusal
		}
	}
	if refusal == nil {
		if refusal = connect(ctx, objects, sent.needs); fault.KindOf(refusal) == fault.Invalid && !request.Whole {
			return missing, nil
		}
	}
	g.Turn.Lock()
	defer g.Turn.Unlock()
	receipt := &refs.Receipt{Peer: ssh.FingerprintSHA256(g.Key), Entry: entry.ID}
	if g.Git.Snapshot().Taken(receipt.Peer) != request.After {
		return stale, nil
	}
	offer := peer.Offer{Names: refs.NameMap{Peer: g.Name, Alias: request.Home}, Push: entry.Push, Records: records, Links: sent.links, Objects: objects}
	offer.Keyring = func(_ context.Context, q identity.Query) (identity.Principal, error) {
		return g.caller(q.Actor, receipt)
	}
	if refusal == nil {
		refusal = g.take(ctx, entry, sent.chain, offer)
	}
	return taken, g.conclude(ctx, entry, receipt, refusal)
}

func (g Guest) authentic(records loose, request Request) (entry refs.Entry, err error) {
	entry.ID = records.add(request.Entry)
	signer, err := object.SignedBy(request.Entry)
	if err != nil || refs.KeyLine(signer) != refs.KeyLine(g.Key) {
		return entry, fault.New(fault.Denied, "the outbox entry %s has a bad signature: it is not by the key of %s", entry.ID.Short(), g.Name)
	}
	if err := refs.ReadRecord(records, entry.ID, recordVersion, &entry); err != nil {
		return entry, fault.New(fault.Invalid, "the outbox entry cannot be read: %v", err)
	}
	if entry.Repo != g.Git.Snapshot().RepoID() || entry.Home == nil {
		return entry, fault.New(fault.Denied, "the outbox entry %s is from another repository", entry.ID.Short())
	}
	if entry.ID == request.After {
		return entry, fault.New(fault.Denied, "the outbox entry %s is replayed", entry.ID.Short())
	}
	return entry, nil
}

func connect(ctx context.Context, objects *refs.Quarantine, needs []object.ID) error {
	tips := make([]refs.Update, len(needs))
	for i, id := range needs {
		tips[i].New = id
	}
	err := objects.Connect(ctx, tips)
	if lacking, ok := errors.AsType[*fault.Error](err); ok && lacking.Kind == fault.Invalid {
		return lacking.Hint("the home may have purged or lost the history that it builds on; clone again, and move only your own commits onto that")
	}
	return err
}

// mayPass tells a refusal that says nothing about the work, which is therefore offered again.
func mayPass(err error) bool {
	return errors.Is(err, refs.ErrStale)
}

func (g Guest) caller(theirs refs.Actor, receipt *refs.Receipt) (identity.Principal, error) {
	plain := func(name string) bool { return validName.MatchString(name) && jailer.Mask(name) == name }
	if !plain(theirs.Name) {
		return identity.Principal{}, fault.New(fault.Denied, "a peer speaks only for its own actors, and by plain names")
	}
	actor := refs.Actor{Name: theirs.Name + "@" + g.Name, Run: theirs.Run}
	if plain(theirs.Owner) {
		actor.Owner = theirs.Owner + "@" + g.Name
	}
	if actor.Run != "" {
		if run, err := g.Runs.Get(actor.Run); !refs.IsID(actor.Run) || (err == nil && refs.PeerOf(run.Run.Actor.Name) != g.Name) {
			return identity.Principal{}, fault.New(fault.Denied, "a peer speaks only for its own runs")
		}
	}
	return identity.Principal{Profile: Profile(actor), Signer: g.Forge, Receipt: receipt}, nil
}

func (g Guest) take(ctx context.Context, entry refs.Entry, chain string, offer peer.Offer) error {
	if len(offer.Links) == 0 {
		return fault.New(fault.Denied, "only Places, tasks, runs and episodes travel from a peer")
	}
	if entry.Push != "" {
		if !refs.IsID(entry.Push) {
			return fault.New(fault.Invalid, "the push's ID is not one that Bailey makes")
		}
		switch known, err := g.Jailer.Pushes.Get(entry.Push); {
		case err == nil && refs.PeerOf(known.Actor.Name) != g.Name:
			return fault.New(fault.Conflict, "the push's ID is taken")
		case fault.KindOf(err) != fault.NotFound:
			return err // if nil, it was stopped just before a crash
		}
	}
	switch {
	case entry.Synced != nil:
		return g.takeComments(ctx, entry, offer)
	case chain == placesPrefix:
		return peer.TakePlaces(ctx, g.Places, offer)
	case chain == tasksPrefix:
		return peer.TakeTask(ctx, g.Places, offer)
	case chain == runs.RefPrefix:
		return g.Runs.FromPeers.Take(ctx, offer)
	case chain == memory.Ref:
		return g.Memory.Take(ctx, offer)
	}
	return fmt.Errorf("nothing takes %s", chain)
}

// takeComments takes the comments on Places that came before the Places did. None can be added twice, so they need no receipts.
func (g Guest) takeComments(ctx context.Context, entry refs.Entry, offer peer.Offer) (refusal error) {
	offer.Keyring = func(_ context.Context, q identity.Query) (identity.Principal, error) { return g.caller(q.Actor, nil) }
	for _, u := range entry.Offered() {
		links, _, err := peer.Comments(offer.Records, u)
		for i := 0; i < len(links) && err == nil; i++ {
			offer.Links = links[i : i+1]
			if err = peer.TakePlaces(ctx, g.Places, offer); fault.KindOf(err) != fault.Internal && !mayPass(err) {
				refusal, err = err, nil
			}
		}
		if err != nil {
			return err
		}
	}
	return refusal
}

// conclude records why an entry was refused, if it was, and that it has been dealt with.
func (g Guest) conclude(ctx context.Context, entry refs.Entry, receipt *refs.Receipt, refusal error) error {
	if object.IsMissing(refusal) || errors.As(refusal, new(*object.MalformedError)) {
		refusal = fault.New(fault.Invalid, "it is too large to send, or is not whole: %v", refusal)
	}
	actor := refs.Actor{Name: unnamed + "@" + g.Name, Agent: true}
	if caller, err := g.caller(entry.Actor, nil); err == nil {
		actor = caller.Actor
	}
	if refusal != nil {
		if fault.KindOf(refusal) == fault.Internal || mayPass(refusal) {
			return refusal
		}
		id := entry.Push
		if _, err := g.Jailer.Pushes.Get(id); !refs.IsID(id) || fault.KindOf(err) != fault.NotFound {
			id = entry.ID.String()[:20]
		}
		// The follower shows this as it is, and may have actors of the same names.
		why := fault.Store(fmt.Errorf("The home did not take this %.20s (an actor with no @ is the home's): %w", entry.Kind, refusal)) //nolint:staticcheck // a finding is a sentence
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := g.Git.Writable(); err != nil {
			return err
		}
		if err := g.Jailer.Pushes.Refuse(id, actor, why); err != nil {
			return err
		}
	}
	if g.Git.Snapshot().Taken(receipt.Peer) == entry.ID {
		return nil
	}
	_, err := g.Jailer.Admit(ctx, refs.Transaction{Kind: refs.KindReceipt, Actor: actor, Receipt: receipt})
	return err
}
