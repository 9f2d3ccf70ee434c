package jailer

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// lfsObjects lists the Git LFS objects that a push points to. Their uploads get the same verdict as the push.
type lfsObjects struct {
	store lfs.Store
	actor string

	mu       sync.Mutex
	all      []lfs.OID
	uploaded []lfs.OID
	wanted   map[lfs.OID]lfs.Want
}

// checkLFS scans the upload that a file points to, if the file is an LFS pointer. The policy's max_file_size does not apply to uploads.
// An object that was not uploaded is allowed, since it may be kept on another server.
func (j *judge) checkLFS(ctx context.Context, e edit, exempt bool) ([]Finding, error) {
	pointer, found, err := lfs.ReadPointer(j.Objects, e.To.ID)
	if !found {
		return nil, err
	}
	upload, err := j.lfs.note(pointer.OID, lfs.Want{Path: e.Path, Exempt: exempt})
	if upload == nil {
		return nil, err
	}
	defer upload.Close()
	return j.scanner.exempting(exempt).secretsInUpload(ctx, e, upload)
}

func (s scanner) secretsInUpload(ctx context.Context, e edit, upload *os.File) ([]Finding, error) {
	if s.idle() {
		return nil, nil
	}
	info, err := upload.Stat()
	if err != nil {
		return nil, err
	}
	return s.secretsInReader(ctx, e, upload, min(info.Size()+1, scanWindow))
}

// findLFS notes the LFS pointers in an import. To save time, it reads no file unless there are uploads or the trunk's attributes name LFS.
func (j *judge) findLFS(ctx context.Context) error {
	uploads, _ := os.ReadDir(j.lfs.store.Uploads) // there is none until the first upload
	if len(uploads) == 0 && !slices.ContainsFunc(j.Updates, j.tracksLFS) {
		return nil
	}
	for _, blob := range j.Objects.Blobs() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := j.checkLFS(ctx, edit{Change: object.Change{To: object.Node{ID: blob}}}, true); err != nil {
			return err
		}
	}
	return nil
}

// tracksLFS reports whether an update gives the trunk a .gitattributes that names LFS. It returns false if that cannot be read.
func (j *judge) tracksLFS(u Update) bool {
	if u.Ref != refs.Heads+j.Trunk {
		return false
	}
	tree, _ := object.TreeOf(j.Objects, u.New)
	file, _ := object.Lookup(j.Objects, tree, ".gitattributes")
	if size, _ := sizeOf(j.Objects, file); size == 0 || size > scanWindow {
		return false
	}
	attributes, _ := object.ReadAs(j.Objects, file.ID, object.KindBlob)
	return bytes.Contains(attributes, []byte("filter=lfs"))
}

// note adds an object to the lists. It opens the object's upload if there is one, and the repository lacks the object.
func (l *lfsObjects) note(oid lfs.OID, want lfs.Want) (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, oid)
	if _, admitted := l.store.Size(oid); admitted {
		return nil, nil
	}
	upload, err := l.store.OpenUpload(l.actor, oid)
	if errors.Is(err, fs.ErrNotExist) {
		l.wanted[oid] = want
		return nil, nil
	}
	l.uploaded = append(l.uploaded, oid)
	return upload, err
}

func (l *lfsObjects) admit() error {
	if len(l.uploaded)+len(l.wanted) == 0 {
		return nil
	}
	return l.store.Admit(l.actor, l.uploaded, l.wanted)
}
