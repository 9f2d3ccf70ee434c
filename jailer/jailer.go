// Package jailer decides what may enter a repository, and is the only package that lets it in.
//
// [Jailer.Judge] looks at a push in its quarantine and returns a [Judgement] with every finding.
// [Jailer.Commit] takes only a Judgement that promotes. [Pushes.Stop] records any other, and
// keeps a held push aside until a maintainer decides it. An error while judging is a refusal.
// [LFS] applies the same rules to Git LFS objects. The packages below this one read the policy, keep the quota, and purge.
package jailer

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/internal/secrets"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/lfs"
)

// Config holds a Jailer's limits. The zero value gives the defaults.
type Config struct {
	Files      []File        // files whose format no push may break, besides the policy
	Quota      int64         // bytes for the whole repository; zero for no limit
	MaxLFSSize int64         // zero for [lfs.DefaultMaxSize]
	HeldFor    time.Duration // zero for [DefaultHeldFor]
	Announce   func()        // if set, is called after a push is stopped, is decided or has expired
}

// Jailer guards one repository. It is safe for concurrent use.
type Jailer struct {
	Pushes *Pushes
	Quota  *quota.Quota
	LFS    *LFS
	// Artifacts enter only through [Jailer.AddArtifact].
	Artifacts *artifact.Store
	// Secrets are the repository's own. Their values are refused everywhere in it, whatever the policy allows.
	Secrets secret.Holder

	repo   *refs.Repo
	files  []File
	latest atomic.Pointer[trunkPolicy]

	addingArtifact sync.Mutex // so that several cannot pass their source's limit together

	pruning sync.RWMutex // each transaction holds it for reading
	prunes  atomic.Int64 // how many times objects may have been dropped
}

// New loads the repository's held pushes, and discards those that are overdue.
func New(repo *refs.Repo, config Config) (*Jailer, error) {
	store, err := openRecordStore(repo.PrivateDir(recordsDir), config.Announce)
	if err != nil {
		return nil, err
	}
	j := &Jailer{repo: repo, files: config.Files, Quota: quota.New(repo, config.Quota), Artifacts: artifact.Of(repo)}
	j.Pushes = &Pushes{repo: repo, store: store, index: pushIndex{repo: repo}, quota: j.Quota, heldFor: cmp.Or(config.HeldFor, DefaultHeldFor)}
	j.LFS = &LFS{repo: repo, secrets: &j.Secrets, quota: j.Quota, pushes: j.Pushes, maxSize: cmp.Or(config.MaxLFSSize, lfs.DefaultMaxSize)}
	if err := j.Pushes.catchUp(); err != nil {
		return nil, err
	}
	j.Pushes.tryExpire()
	return j, nil
}

// Repo is the repository that the Jailer guards.
func (j *Jailer) Repo() *refs.Repo { return j.repo }

// Exclusive keeps all transactions waiting while prune drops objects.
// A push that was judged earlier is then checked again for missing objects before it is committed.
func (j *Jailer) Exclusive(prune func() error) error {
	j.pruning.Lock()
	defer j.pruning.Unlock()
	defer j.prunes.Add(1)
	return prune()
}

// Policy returns the trunk's policy.
func (j *Jailer) Policy(at *refs.Snapshot) (*policy.Policy, error) {
	rules, err := j.policyAt(at)
	if err != nil {
		return nil, err
	}
	if rules.mistakes != nil {
		return nil, fault.New(fault.Invalid, "the trunk's %s is invalid: %v", policy.Path, rules.mistakes).Hint("%s", fixTrunkPolicy(j.repo.Snapshot()))
	}
	return rules.Policy, nil
}

// Mask replaces each credential in a text, so that it can be shown or stored.
func Mask(text string) string { return string(secrets.Mask([]byte(text))) }

// Mask is [Mask] for a text that may also hold one of the repository's own secrets, as all that comes from a sandbox may.
func (j *Jailer) Mask(text string) string { return Mask(j.Secrets.Mask(text)) }
