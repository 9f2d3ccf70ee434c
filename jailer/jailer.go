// Package jailer decides what may enter a repository, and is the only package that lets it in.
//
// [Jailer.Judge] looks at a push in its quarantine and returns a [Judgement] with every finding.
// [Jailer.Commit] takes only a Judgement that promotes. [Pushes.Stop] records any other, and
// keeps a held push aside until a maintainer decides it. An error while judging is a refusal.
package jailer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/internal/secrets"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

const maxJudgingTime = 10 * time.Minute

var errTooSlow = fault.New(fault.Limit, "judging took longer than the limit of %v", maxJudgingTime).Hint("send the work in smaller parts")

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

	repo   *refs.Repo
	files  []File
	latest atomic.Pointer[trunkPolicy]

	pruning sync.RWMutex // each transaction holds it for reading
	prunes  atomic.Int64 // how many times objects may have been dropped
}

// New loads the repository's held pushes, and discards those that are overdue.
func New(repo *refs.Repo, config Config) (*Jailer, error) {
	store, err := openDocket(repo.PrivateDir(docketDir), config.Announce)
	if err != nil {
		return nil, err
	}
	j := &Jailer{repo: repo, files: config.Files, Quota: quota.New(repo, config.Quota)}
	j.Pushes = &Pushes{repo: repo, docket: store, index: pushIndex{repo: repo}, quota: j.Quota, heldFor: cmp.Or(config.HeldFor, DefaultHeldFor)}
	j.LFS = &LFS{repo: repo, quota: j.Quota, pushes: j.Pushes, maxSize: cmp.Or(config.MaxLFSSize, lfs.DefaultMaxSize)}
	if err := j.Pushes.settlePromoted(); err != nil {
		return nil, err
	}
	j.Pushes.expireInPassing()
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

// Pusher is an actor with what the rules need to know of them.
type Pusher struct {
	refs.Actor
	Maintainer bool            // a human maintainer of this repository, in person
	Keys       []ssh.PublicKey // that may sign their commits
}

// Push is everything that would enter together.
type Push struct {
	At      *refs.Snapshot
	Objects *refs.Quarantine
	Pusher  Pusher
	Updates []Update
	// Texts are what the forge would store beside the updates, such as a title.
	Texts []Text
	// Trunk is set for an import, to the branch that is or becomes the trunk.
	Trunk string
	// Task is not judged. A held push remembers it.
	Task string
	// ID and Places are not judged either. They are set for a push that was first made on another forge.
	ID     string
	Places map[string]string // their IDs, by ref
}

// Update is a ref update, and what is known of its Place.
type Update struct {
	refs.Update
	ForeignOwner string // who owns the branch, if the pusher may not change it
	Waivers      []Waiver
}

// Text is a user's text, and what to call it in a finding.
type Text struct{ What, Value string }

// Judgement is the verdict on a push, and the reasons.
type Judgement struct {
	Verdict  Verdict
	Findings []Finding

	push   Push
	policy *trunkPolicy
	large  *largeFiles
	prunes int64 // that had ended when judging began
}

// Protects reports whether a branch is the trunk or another protected one, and so no Place.
func (j *Judgement) Protects(branch string) bool { return j.policy.protects(j.push, branch) }

// Release lets a held push through, on a maintainer's word. It returns the rules that held it.
func (j *Judgement) Release() (rules []string) {
	if j.Verdict != Held {
		return nil
	}
	j.Verdict = Promoted
	for _, f := range j.Findings {
		rules = append(rules, f.Rule)
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}

// Judge applies every rule to a push. A push that cannot be judged gives an error.
func (j *Jailer) Judge(ctx context.Context, push Push) (*Judgement, error) {
	return j.try(ctx, push, (*trial).judgePush)
}

func (j *Jailer) try(ctx context.Context, push Push, judge func(*trial, context.Context) error) (*Judgement, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxJudgingTime, errTooSlow)
	defer cancel()
	rules, err := j.policyAt(push.At)
	if err != nil {
		return nil, err
	}
	t, prunes := newTrial(push, rules, j.files), j.prunes.Load()
	t.large = &largeFiles{store: j.repo.LFS(), actor: push.Pusher.Name, wanted: map[lfs.OID]lfs.Want{}}
	err = judge(t, ctx)
	if broken, ok := errors.AsType[*object.MalformedError](err); ok {
		t.malformed(broken.ID, broken.Problem)
	} else if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	verdict, findings := t.report.close()
	return &Judgement{Verdict: verdict, Findings: findings, push: push, policy: t.policy, large: t.large, prunes: prunes}, nil
}

// Commit lets in what was judged. tx adds the entry's kind and actor, and any updates of hidden refs
// that record it. [refs.ErrStale] means that the push must be judged again.
func (j *Jailer) Commit(ctx context.Context, judged *Judgement, tx refs.Transaction) (refs.Entry, error) {
	if judged.Verdict != Promoted {
		return refs.Entry{}, fmt.Errorf("a %s push cannot be committed", judged.Verdict)
	}
	if at := slices.IndexFunc(tx.Updates, func(u refs.Update) bool { return !strings.HasPrefix(u.Ref, refs.Hidden) }); at >= 0 {
		return refs.Entry{}, fmt.Errorf("the update of %s was not judged", tx.Updates[at].Ref)
	}
	tx.Updates = append(plain(judged.push.Updates), tx.Updates...)
	tx.Objects, tx.Policy, tx.Trunk = judged.push.Objects, judged.policy.file.ID, cmp.Or(judged.push.Trunk, tx.Trunk)
	j.pruning.RLock()
	defer j.pruning.RUnlock()
	release, err := j.makeWay(ctx, judged, tx)
	if err != nil {
		return refs.Entry{}, err
	}
	defer release()
	assumed := tx.Assumes
	for at := judged.push.At; ; {
		trunk := refs.Heads + at.Trunk()
		tx.Assumes = judged.push.assumedNamesakes()
		tx.Assumes[trunk] = at.Get(trunk)
		if len(judged.push.Updates) > 0 { // a purge bars what the trunk had when this was judged
			tx.Assumes[PurgedRef] = judged.push.At.Get(PurgedRef)
		}
		maps.Copy(tx.Assumes, assumed)
		entry, err := j.repo.Commit(ctx, tx)
		if err == nil {
			j.Pushes.index.follow(entry.Seq)
			return entry, nil
		}
		now := j.repo.Snapshot()
		if !errors.Is(err, refs.ErrStale) || now.Get(trunk) == at.Get(trunk) {
			return entry, err
		}
		// The verdict outlives a move of the trunk, unless that brought another policy.
		if rules, policyErr := j.policyAt(now); policyErr != nil || rules.file != judged.policy.file || at.TrunkTip().IsZero() {
			return entry, err
		}
		at = now
	}
}

// makeWay does what must precede a transaction: it finds room for the objects, and lets in those of Git LFS.
func (j *Jailer) makeWay(ctx context.Context, judged *Judgement, tx refs.Transaction) (release func(), err error) {
	if tx.Objects != nil && judged.prunes != j.prunes.Load() { // what it builds on may be gone
		if err := tx.Objects.Connect(ctx, tx.Updates); err != nil {
			return nil, err
		}
	}
	use := quota.Records
	if tx.Push != "" && slices.ContainsFunc(judged.push.Updates, func(u Update) bool { return !u.New.IsZero() }) {
		use = quota.Content
	}
	if release, err = j.Quota.ReserveFor(tx.Objects, use); err != nil {
		return nil, err
	}
	if err := judged.large.admit(); err != nil {
		release()
		return nil, err
	}
	return release, nil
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

func plain(updates []Update) []refs.Update {
	out := make([]refs.Update, len(updates))
	for i, u := range updates {
		out[i] = u.Update
	}
	return out
}
