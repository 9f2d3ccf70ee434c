package jailer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

// violation is a finding about content that a waiver may still excuse.
type violation struct {
	Finding
	edit *edit // nil when it is about the commit itself
	by   object.ID
}

// checkContent judges each new commit and each file that it changes, in parallel.
func (j *judge) checkContent(ctx context.Context, w *work) error {
	var mu sync.Mutex
	var violations []violation
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	check := func(c *commit, e *edit, find func() ([]Finding, error)) {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			findings, err := find()
			mu.Lock()
			defer mu.Unlock()
			for _, f := range findings {
				f.Commit, f.order = cmp.Or(f.Commit, commitName(c.id)), max(f.order, c.order)
				violations = append(violations, violation{f, e, c.id})
			}
			return err
		})
	}
	for _, c := range w.commits {
		if j.clean[c.id] {
			continue
		}
		if !c.id.IsZero() && !c.ours {
			check(c, nil, func() ([]Finding, error) { return j.checkCommit(groupCtx, c.id) })
		}
		for i, e := range c.edits {
			if e.To.Exists() {
				check(c, &c.edits[i], func() ([]Finding, error) { return j.checkFile(groupCtx, e) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := j.explainOwnAllowPaths(w, violations); err != nil {
		return err
	}
	return j.reportViolations(ctx, w, violations)
}

func (j *judge) reportViolations(ctx context.Context, w *work, violations []violation) error {
	for _, c := range w.commits {
		j.clean[c.id] = !c.id.IsZero()
	}
	// A report that is cut short keeps the earliest, however the checks were scheduled.
	slices.SortFunc(violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	for _, o := range violations {
		j.clean[o.by] = false // another ref may have other waivers
		covered, err := w.waivers(ctx, waivable{name: o.Rule})
		if err != nil {
			return err
		}
		if !covered.commits[o.by] && (o.edit == nil || !covered.transitions[o.edit.transition()]) {
			j.report.add(o.Finding)
		}
	}
	return nil
}

func (j *judge) checkCommit(ctx context.Context, id object.ID) ([]Finding, error) {
	raw, err := object.ReadAs(j.Objects, id, object.KindCommit)
	if err != nil {
		return nil, err
	}
	findings, err := j.scanner.secretsInObject(ctx, "commit", raw, "Reword the commit (git commit --amend, or git rebase -i)")
	if !j.policy.RequireSigned {
		return findings, err
	}
	key, unsigned := object.SignedBy(raw)
	// Only a peer knows its actors' keys, and the home trusts it to say who did what.
	if unsigned == nil && refs.PeerOf(j.Pusher.Name) == "" && !slices.ContainsFunc(append(slices.Clip(j.Pusher.Keys), j.forge), func(own ssh.PublicKey) bool { return bytes.Equal(own.Marshal(), key.Marshal()) }) {
		unsigned = fmt.Errorf("it is signed by %s, which is not a key of %s", ssh.FingerprintSHA256(key), j.Pusher.Name)
	}
	if unsigned != nil {
		findings = append(findings, Finding{Rule: ruleUnsigned, Message: fmt.Sprintf("The policy requires signed commits, and %v. "+
			"Set gpg.format to ssh and user.signingKey to your key, then run: git rebase --force-rebase --gpg-sign origin/%s", unsigned, j.At.Trunk())})
	}
	return findings, err
}

const rewriteHistory = "from this commit (git commit --amend, or git rebase -i); a later commit that removes it is not enough"

func (j *judge) checkFile(ctx context.Context, e edit) (findings []Finding, err error) {
	if !slices.ContainsFunc(e.From, object.Node.Exists) {
		if findings, err = j.scanner.secretsInPath(ctx, e.Path); err != nil {
			return nil, err
		}
	}
	if insideGitDir(e.Path) {
		findings = append(findings, e.finding(ruleMalformed, "A checkout would write this path into its .git folder. Remove it "+rewriteHistory+"."))
	}
	size, err := sizeOf(j.Objects, e.To)
	unchanged := slices.ContainsFunc(e.From, func(old object.Node) bool { return old.HasBlob() && old.ID == e.To.ID })
	moved := e.renamed != "" && !j.policy.AllowsSecretsIn(e.renamed)
	switch {
	case err != nil || !e.To.HasBlob() || unchanged || moved:
		return findings, err
	case size > j.policy.MaxFileSize && e.renamed == "":
		return append(findings, e.finding(ruleFileSize, fmt.Sprintf("The file has %s bytes, past the policy's max_file_size of %s. Remove it %s.",
			humanize.Comma(size), humanize.Comma(j.policy.MaxFileSize), rewriteHistory))), nil
	}
	exempt := j.policy.AllowsSecretsIn(e.Path)
	if lfs.MayBePointer(size) {
		inUpload, err := j.checkLFS(ctx, e, exempt)
		if err != nil {
			return nil, err
		}
		findings = append(findings, inUpload...)
	}
	s := j.scanner.exempting(exempt)
	if s.idle() {
		return findings, nil
	}
	inContent, err := s.secretsInFile(ctx, j.Objects, e, size)
	return append(findings, inContent...), err
}

func sizeOf(src object.Source, node object.Node) (int64, error) {
	if !node.HasBlob() {
		return 0, nil
	}
	kind, size, err := src.Stat(node.ID)
	if err == nil && kind != object.KindBlob {
		err = object.WrongKind(node.ID, kind, object.KindBlob)
	}
	return size, err
}

// insideGitDir backs up git's own check, which sees only trees that are in the pack.
func insideGitDir(path string) bool {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name == ".." || strings.EqualFold(strings.TrimRight(name, ". "), ".git") || strings.EqualFold(name, "git~1") {
			return true
		}
	}
	return false
}
