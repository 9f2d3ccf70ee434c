// Package rewrite makes a copy of a history without a secret, a file or some messages.
//
// An object is rewritten if it holds that content, or points to an object that is rewritten. The forge's
// records also point to objects by hashes in their JSON, so those hashes are followed like parents.
package rewrite

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

const (
	mark = "PURGED"
	// maxEdited is the largest file that is edited. A larger one is erased whole.
	maxEdited = 64 << 20
	// maxHeld is the largest new blob that stays in memory.
	maxHeld = 4 << 10
)

// Job says what to erase, and who may sign.
type Job struct {
	Secret   string
	Blob     object.ID
	Messages map[object.ID]string // for these commits, in place of their own

	LFS       lfs.Store
	Forge     ssh.Signer
	Key       func(name string) ssh.Signer
	Published []string // the repository's allowed_signers
}

// Rewriter remembers what it has done, so a second walk costs only what is new.
type Rewriter struct {
	Job
	Spellings
	src  object.Source
	out  *refs.Quarantine // nil if it only looks
	done map[object.ID]object.ID

	first         []object.ID
	byPrefix      map[string][]object.ID // the commits that were rewritten, by the first digits of their hashes
	purgedUploads map[lfs.OID]bool       // uploads that hold the secret
}

// New reads from objects, and puts what it rewrites there.
func New(objects *refs.Quarantine, job Job) *Rewriter {
	return &Rewriter{Job: job, Spellings: SpellingsOf(job.Secret), src: objects, out: objects, done: map[object.ID]object.ID{},
		byPrefix: map[string][]object.ID{}}
}

// FirstChanged lists the users' commits that were rewritten, and have no parent that was.
func (w *Rewriter) FirstChanged() []object.ID { return w.first }

// Touches reports whether updates from another source would be rewritten, point to a purged upload, or lack an object.
func (w *Rewriter) Touches(ctx context.Context, src object.Source, updates []refs.Update, purgedUploads map[lfs.OID]bool) (bool, error) {
	probe := Rewriter{Job: w.Job, src: src, done: maps.Clone(w.done), byPrefix: map[string][]object.ID{}, Spellings: w.Spellings, purgedUploads: purgedUploads}
	for _, u := range updates {
		if u.New.IsZero() {
			continue
		}
		if id, err := probe.Rewrite(ctx, u.New); object.IsMissing(err) || err == nil && id != u.New {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// Rewrite returns what takes an object's place, which may be itself.
func (w *Rewriter) Rewrite(ctx context.Context, tip object.ID) (object.ID, error) {
	// Histories are too deep for recursion. An object that lacks some of its links is tried again after them.
	for stack := []object.ID{tip}; len(stack) > 0; {
		id := stack[len(stack)-1]
		if _, done := w.done[id]; done {
			stack = stack[:len(stack)-1]
			continue
		}
		a := attempt{Rewriter: w}
		rewritten, err := a.object(id)
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return object.ID{}, err
		}
		if stack = append(stack, a.lacking...); len(a.lacking) == 0 {
			w.done[id] = rewritten
		}
	}
	return w.done[tip], nil
}

// attempt rewrites one object. It is repeated later if some objects that this one points to have not been rewritten yet.
type attempt struct {
	*Rewriter
	lacking []object.ID
}

func (a *attempt) link(id object.ID) object.ID {
	rewritten, done := a.done[id]
	if !done {
		a.lacking = append(a.lacking, id)
	}
	return rewritten
}

// erasesContent is false for a job that only replaces messages, and so needs to read no file.
func (w *Rewriter) erasesContent() bool { return w.Secret != "" || !w.Blob.IsZero() }

func (a *attempt) object(id object.ID) (object.ID, error) {
	kind, size, err := a.src.Stat(id)
	switch {
	case err != nil:
		return id, err
	case kind == object.KindBlob:
		return a.blob(id, size)
	case kind == object.KindTree:
		return a.tree(id)
	}
	return a.signed(id, kind)
}

func (w *Rewriter) put(kind object.Kind, data []byte) (object.ID, error) {
	switch {
	case w.out == nil:
		return object.Sum(kind, data), nil
	case kind == object.KindBlob && len(data) > maxHeld:
		return w.out.PutFile(int64(len(data)), bytes.NewReader(data))
	}
	return w.out.Put(kind, data), nil
}

func (a *attempt) tree(id object.ID) (object.ID, error) {
	before, err := object.ReadTree(a.src, id)
	entries := slices.Clone(before)
	for i, e := range before {
		if e.Mode != object.ModeSubmodule {
			entries[i].ID = a.link(e.ID)
		}
		name := a.Scrub(e.Name)
		for name != e.Name && slices.ContainsFunc(entries, func(other object.Entry) bool { return other.Name == name }) {
			name += "x"
		}
		entries[i].Name = name
	}
	if err != nil || len(a.lacking) > 0 || slices.Equal(entries, before) {
		return id, err
	}
	return a.put(object.KindTree, object.EncodeTree(entries))
}

func (w *Rewriter) blob(id object.ID, size int64) (object.ID, error) {
	whole := id == w.Blob
	if !whole && w.Secret == "" {
		return id, nil
	}
	var content []byte
	var err error
	if size <= maxEdited {
		content, err = object.ReadAs(w.src, id, object.KindBlob)
	} else if !whole {
		whole, err = w.fileHolds(w.src.Open(id))
	}
	if err != nil {
		return id, err
	}
	pointer, isPointer := lfs.ParsePointer(content)
	if isPointer && !whole {
		if whole, err = w.lfsHolds(pointer.OID); err != nil {
			return id, err
		}
	}
	switch {
	case whole && isPointer: // with anything else but a pointer, git-lfs takes the file for changed in every clone
		return w.put(object.KindBlob, nil)
	case whole:
		return w.put(object.KindBlob, []byte(mark+"\n"))
	case w.In(content):
		return w.put(object.KindBlob, []byte(w.Scrub(string(content))))
	}
	return id, nil
}

func (w *Rewriter) lfsHolds(oid lfs.OID) (bool, error) {
	holds, err := w.fileHolds(w.LFS.Open(oid))
	if errors.Is(err, fs.ErrNotExist) {
		return w.purgedUploads[oid], nil
	}
	return holds, err
}

func (w *Rewriter) fileHolds(content io.ReadCloser, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	defer content.Close()
	return w.StreamHolds(content)
}
