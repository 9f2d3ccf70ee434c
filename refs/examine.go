package refs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// FindGit fails if git is missing or too old.
func FindGit(ctx context.Context) error {
	_, err := gitexec.Find(ctx)
	return err
}

// ErrOtherKey means that a ledger is valid, but that this forge's key may not add to it.
var ErrOtherKey = errors.New("its ledger is signed by another key than this forge's")

// Examined is a repository whose ledger and git objects are sound.
type Examined struct {
	Entries int
	// BadLarge lists the files of the Git LFS objects that are damaged or lost.
	BadLarge []string
	// NoLarge means that history points to LFS objects, and their whole folder is absent.
	// It is lost, or an import brought pointers that nothing showed to be in use.
	NoLarge bool
}

// Examine is [Verify] for a repository in a data directory, and also hashes every object that its refs reach.
// It writes nothing and reads no ref but the commit point, so the forge may be running. A nil forgeKey is not compared.
func Examine(ctx context.Context, dir string, forgeKey ssh.PublicKey) (found Examined, err error) {
	launcher, err := gitexec.Find(ctx)
	if err != nil {
		return found, err
	}
	commitPoint := commitPointIn(dir)
	tip, _, err := reffiles.New(dir, "", commitPoint).Load()
	if err != nil {
		return found, err
	}
	c := &clone{launcher: launcher, dir: dir, gitDir: "."}
	if c.Dir, err = odb.Open(filepath.Join(dir, "objects"), odb.NewCache(objectCacheSize)); err != nil {
		return found, err
	}
	defer c.Close()
	local := emptySnapshot()
	if commitPoint == OutboxRef {
		if err := replayOutbox(c, tip, local); err != nil {
			return found, fmt.Errorf("an entry of the outbox is missing or damaged: %w", err)
		}
		tip = local.Get(LedgerRef)
	}
	ledger, err := replayLedger(c, tip)
	if err != nil {
		return found, err
	}
	var tips, visible strings.Builder
	for _, state := range []*Snapshot{ledger.state, local} {
		for name, id := range state.all() {
			if fmt.Fprintln(&tips, id); !strings.HasPrefix(name, Hidden) {
				fmt.Fprintln(&visible, id)
			}
		}
	}
	damage := c.verifyObjects(ctx, tips.String())
	if !local.Follows() { // a follower cannot set aside what is its home's
		damaged, err := c.damagedChains(ctx, ledger.state, damage == nil)
		if len(damaged) > 0 {
			return found, damaged
		}
		if err != nil {
			damage = err
		}
	}
	if damage != nil {
		return found, fmt.Errorf("an object is missing or damaged: %w", damage)
	}
	handedOver := ledger.key != KeyLine(ledger.trusted[0]) // so it has ended here, and no rotation signs it again
	if forgeKey != nil && !local.Follows() && !handedOver && !ledger.trusts(forgeKey) {
		return found, fmt.Errorf("%w, %s", ErrOtherKey, ssh.FingerprintSHA256(ledger.trusted[0]))
	}
	listed, err := c.git(ctx, visible.String(), listSmallBlobs...)
	if err != nil {
		return found, err
	}
	pointedTo, err := readPointers(ctx, c, listed)
	if err != nil {
		return found, err
	}
	found.Entries = ledger.state.seq
	if store := LFSIn(dir); store.InUse() {
		found.BadLarge, err = store.Damaged(ctx, pointedTo)
	} else {
		found.NoLarge = len(pointedTo) > 0
	}
	return found, err
}

func replayOutbox(src object.Source, tip object.ID, state *Snapshot) error {
	chain, _, err := chainSince(src, object.ID{}, tip, nil)
	for i := 0; i < len(chain) && err == nil; i++ {
		entry := Entry{ID: chain[i]}
		if err = ReadRecord(src, entry.ID, ledgerVersion, &entry); err == nil {
			err = state.replay(entry)
		}
	}
	return err
}

// replayLedger takes the signer of the latest entry for the home.
func replayLedger(src object.Source, tip object.ID) (*auditor, error) {
	chain, _, err := chainSince(src, object.ID{}, tip, nil)
	if err != nil {
		return nil, fmt.Errorf("a ledger entry is missing or damaged: %w", err)
	}
	signer, err := signerOf(src, tip)
	if err != nil {
		return nil, fmt.Errorf("the latest entry is not valid: %w", err)
	}
	a := &auditor{src: src, trusted: []ssh.PublicKey{signer}, state: emptySnapshot()}
	return a, a.replay(chain, func(Entry) {})
}
