package refs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// Examined describes a forge's own repository whose ledger holds.
type Examined struct {
	Entries int
	Signer  ssh.PublicKey // of the latest entry; whether to trust it is for the caller to say
}

// FindGit fails if git is missing or too old.
func FindGit(ctx context.Context) error {
	_, err := gitexec.Find(ctx)
	return err
}

// Examine is [Verify] for a repository in a data directory, and also hashes every object that the ledger's
// refs reach. It writes nothing and reads no ref but the ledger's, so the forge may be running.
func Examine(ctx context.Context, dir string) (Examined, error) {
	launcher, err := gitexec.Find(ctx)
	if err != nil {
		return Examined{}, err
	}
	tip, _, err := reffiles.New(dir, "", LedgerRef).Load()
	if err != nil {
		return Examined{}, err
	}
	c := &clone{launcher: launcher, dir: dir, gitDir: ".", refs: map[string]object.ID{LedgerRef: tip}}
	if c.Dir, err = odb.Open(filepath.Join(dir, "objects"), odb.NewCache(objectCacheSize)); err != nil {
		return Examined{}, err
	}
	defer c.Close()
	v, err := c.replayLedger()
	if err != nil {
		return Examined{}, err
	}
	var tips strings.Builder
	for _, id := range v.state.all() {
		fmt.Fprintln(&tips, id)
	}
	if _, err := c.git(ctx, tips.String(), "rev-list", "--verify-objects", "--quiet", "--stdin"); err != nil {
		return Examined{}, fmt.Errorf("an object is missing or damaged: %w", err)
	}
	return Examined{v.state.seq, v.trusted[0]}, nil
}

// replayLedger takes the signer of the latest entry for the forge.
func (c *clone) replayLedger() (*auditor, error) {
	chain, _, err := chainSince(c, object.ID{}, c.refs[LedgerRef], nil)
	latest, latestErr := readCommit(c, c.refs[LedgerRef])
	if err := cmp.Or(err, latestErr); err != nil {
		return nil, fmt.Errorf("a ledger entry is missing or damaged: %w", err)
	}
	signer, err := object.SignedBy(latest)
	if err != nil {
		return nil, fmt.Errorf("the latest entry is not valid: %w", err)
	}
	a := &auditor{src: c, trusted: []ssh.PublicKey{signer}, state: emptySnapshot()}
	return a, a.replay(chain, func(Entry) {})
}
