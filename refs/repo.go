package refs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
)

const (
	privateDir = "bailey"
	scratchDir = privateDir + "/tmp"
)

// Repo is an open repository. It is safe for concurrent use.
type Repo struct {
	view
	Replication *Replication
	Maintenance *Maintenance
	Trace       *trace.Tracer

	scratch string
	objects *odb.Dir
	current atomic.Pointer[Snapshot]
	damage  knownDamage
	peeled  sync.Map // from the ID of a tag to that of its target

	shared atomic.Bool // its objects have been made readable for sandboxes

	open   context.Context // ends at Close
	cancel context.CancelFunc

	stopped atomic.Pointer[fault.Error] // why no more transactions are taken

	queueMu sync.Mutex
	queue   []*pending

	writeMu sync.Mutex
	files   *reffiles.Files
	signers signerList
}

func (s *Storage) attach(dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Repo{scratch: filepath.Join(dir, scratchDir)}
	r.Replication, r.Maintenance = &Replication{repo: r}, &Maintenance{repo: r}
	if err := Sweep(dir); err != nil {
		return nil, err
	}
	if _, err := os.Stat(r.scratch); err != nil {
		if err := durable.MkdirAll(r.scratch); err != nil {
			return nil, err
		}
	}
	if r.objects, err = odb.Open(filepath.Join(dir, "objects"), s.cache); err != nil {
		return nil, err
	}
	r.view = view{Source: r.objects, storage: s, dir: dir, history: object.NewHistory(r.objects, func() object.ID { return r.Snapshot().TrunkTip() })}
	r.Trace = trace.New(s.git, dir, r.scratch, &r.view, func() object.ID { return r.Snapshot().TrunkTip() })
	r.tracer = r.Trace
	r.open, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

// Snapshot returns the refs as of the latest transaction.
func (r *Repo) Snapshot() *Snapshot { return r.current.Load() }

// PrivateDir names a folder inside the repository that git ignores, for state that is not history.
func (r *Repo) PrivateDir(name string) string { return PrivateDirIn(r.dir, name) }

// PrivateDirIn is [Repo.PrivateDir] for a repository that need not be open.
func PrivateDirIn(dir, name string) string { return filepath.Join(dir, privateDir, name) }

// Close ends a repack, waits for the transactions that are being written, and refuses later ones.
func (r *Repo) Close() {
	r.cancel()
	r.Maintenance.repacking.Lock()
	defer r.Maintenance.repacking.Unlock()
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	r.stopped.Store(errClosed)
	r.objects.Close()
}

func (r *Repo) whyStopped() error {
	if why := r.stopped.Load(); why != nil {
		return why
	}
	return nil
}

// commitPointIn names the ref that each transaction syncs: the outbox on a follower, and otherwise the ledger.
func commitPointIn(dir string) string {
	if reffiles.Exists(dir, OutboxRef) {
		return OutboxRef
	}
	return LedgerRef
}

// recover builds the ref table from the last checkpoint and the entries after it.
func (r *Repo) recover() error {
	commitPoint := commitPointIn(r.dir)
	r.files = reffiles.New(r.dir, r.scratch, commitPoint)
	tip, checkpoint, err := r.files.Load()
	if err != nil {
		return err
	}
	snapshot, moved := emptySnapshot(), map[string]object.ID{}
	snapshot.base = checkpoint.Packed
	for name, id, rest := checkpoint.Loose.Cut(); name != ""; name, id, rest = rest.Cut() {
		snapshot.set(name, id)
		moved[name] = id
	}
	var entries []Entry
	for entry, err := range entriesFrom(r, tip) {
		if err != nil {
			return err
		}
		if entry.ID == snapshot.Get(commitPoint) {
			snapshot.advance(entry)
			break
		}
		entries = append(entries, entry)
	}
	checkpointed := snapshot.seq > 0
	if !checkpointed {
		snapshot = emptySnapshot()
	}
	for _, entry := range slices.Backward(entries) {
		if err := snapshot.replay(entry); err != nil {
			return fmt.Errorf("the ledger in %s is damaged: %w", r.dir, err)
		}
		for _, u := range entry.Updates {
			moved[u.Ref] = u.New
		}
	}
	r.current.Store(snapshot)
	// A full disk must not keep readers out.
	if !checkpointed || !r.files.Resume(moved, len(entries), snapshot.headTarget()) {
		r.noteLag(r.files.Pack(snapshot.all(), snapshot.headTarget()))
	}
	r.signers.commit = snapshot.Get(signersRef)
	r.signers.lines, err = r.Signers()
	return err
}

func (r *Repo) noteLag(err error) {
	if err != nil {
		r.storage.log.Warn("the refs on disk lag behind the ledger", "dir", r.dir, "error", err)
	}
}
