package refs

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// Quarantine holds objects that are not in the repository, and that no reader can fetch.
// As an [object.Source] it shows them on top of the repository's own. Reads may be concurrent.
type Quarantine struct {
	view
	repo *Repo
	path string   // empty until something has to be on disk
	disk *odb.Dir // likewise
	kept bool

	mu      sync.RWMutex
	made    map[object.ID]made // objects that the forge wrote, and has not yet had to put on disk
	signers []string

	connected *closure
	defects   []Defect
	trusted   bool
}

type made struct {
	kind object.Kind
	data []byte
}

// NewQuarantine starts an empty quarantine. Close it when done.
func (r *Repo) NewQuarantine() *Quarantine {
	q := &Quarantine{repo: r, made: map[object.ID]made{}}
	q.view = view{Source: layers{q}, storage: r.storage, dir: r.dir, tracer: r.Trace, quarantine: q}
	q.history = r.history.Extend(q, q.holds)
	return q
}

// OpenKept reads objects that [Quarantine.Keep] put aside. Closing it leaves them there.
func (r *Repo) OpenKept(path string) (*Quarantine, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	q := r.NewQuarantine()
	q.kept = true
	return q, q.use(path)
}

// manyObjects is how many leave enough garbage to hand memory back at once. Go would keep it for minutes.
const manyObjects = 10_000

// Close removes the objects, unless they are kept.
func (q *Quarantine) Close() {
	if q.disk == nil {
		return
	}
	if _, objects := q.disk.Counts(); objects >= manyObjects {
		defer debug.FreeOSMemory()
	}
	q.disk.Close()
	if q.kept {
		return
	}
	if err := os.RemoveAll(q.path); err != nil {
		q.storage.log.Warn("a quarantine stays until the next start", "error", err)
	}
}

// Keep moves the objects to path, inside the repository's private folder, where they survive a restart.
func (q *Quarantine) Keep(path string) error {
	if err := q.spill(); err != nil {
		return err
	}
	var files []string
	err := filepath.WalkDir(q.path, func(file string, _ fs.DirEntry, err error) error {
		files = append(files, file)
		return err
	})
	if err != nil {
		return err
	}
	if err := durable.SyncAll(files); err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := failpoint.Rename(q.path, path); err != nil {
		return err
	}
	q.disk.Close()
	q.kept = true
	return errors.Join(q.use(path), durable.Sync(filepath.Dir(path)))
}

func (q *Quarantine) use(path string) (err error) {
	q.path = path
	q.disk, err = odb.Open(path, q.storage.cache)
	return err
}

// Put adds an object that the forge made.
func (q *Quarantine) Put(kind object.Kind, data []byte) object.ID {
	id := object.Sum(kind, data)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.made[id] = made{kind, data}
	return id
}

// PutAll adds all that was put into another quarantine, and is still in its memory.
func (q *Quarantine) PutAll(from *Quarantine) {
	for _, id := range from.unwritten() {
		o, _ := from.inMemory(id)
		q.Put(o.kind, o.data)
	}
}

// Unload moves what has been put so far from memory to disk, for a caller that has much more to put.
func (q *Quarantine) Unload() error { return q.storage.explain(q.spill()) }

// PutFile streams a blob of a known size to disk.
func (q *Quarantine) PutFile(size int64, content io.Reader) (object.ID, error) {
	if err := q.makeDir(); err != nil {
		return object.ID{}, err
	}
	return q.writeLoose(object.KindBlob, size, content)
}

// PutCommit signs a commit and adds it. The committer is the signer, and so is the author unless one
// is given. Zero parents are left out. A transaction on this quarantine publishes the signer's key.
func (q *Quarantine) PutCommit(by Signer, c object.Commit) (object.ID, error) {
	line := SignerLine(by.Name, by.key.PublicKey())
	q.mu.Lock()
	if !slices.Contains(q.signers, line) {
		q.signers = append(q.signers, line)
	}
	q.mu.Unlock()
	return q.sign(by, c)
}

// signerLines takes the lock, since the queue goes on signing in a quarantine from which a check is being published.
func (q *Quarantine) signerLines() []string {
	q.mu.RLock()
	defer q.mu.RUnlock()
	return slices.Clone(q.signers)
}

func (q *Quarantine) sign(by Signer, c object.Commit) (object.ID, error) {
	c.Committer = Person(by.Name, time.Now().UTC())
	c.Committer.Email = q.repo.Snapshot().address(by.Name)
	c.Author = cmp.Or(c.Author, c.Committer)
	c.Parents = slices.DeleteFunc(slices.Clone(c.Parents), object.ID.IsZero)
	data, err := c.Sign(by.key)
	if err != nil {
		return object.ID{}, err
	}
	return q.Put(object.KindCommit, data), nil
}

func (q *Quarantine) makeDir() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.disk != nil {
		return nil
	}
	path := filepath.Join(q.repo.scratch, "quarantine-"+NewID())
	if err := failpoint.Mkdir(path); err != nil {
		return err
	}
	return q.use(path)
}

// spill puts everything on disk, where git can see it.
func (q *Quarantine) spill() error {
	if err := q.makeDir(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.made) > maxLooseObjects {
		err := q.index(q.repo.open, func(git io.Writer) error {
			return odb.WritePack(git, slices.Collect(maps.Keys(q.made)), func(id object.ID) (object.Kind, []byte, error) {
				return q.made[id].kind, q.made[id].data, nil
			})
		})
		if err == nil {
			clear(q.made)
		}
		return err
	}
	for id, o := range q.made {
		if _, err := q.writeLoose(o.kind, int64(len(o.data)), bytes.NewReader(o.data)); err != nil {
			return err
		}
		delete(q.made, id)
	}
	return nil
}

func (q *Quarantine) writeLoose(kind object.Kind, size int64, content io.Reader) (id object.ID, err error) {
	file, err := os.CreateTemp(q.repo.scratch, "object-")
	if err != nil {
		return id, err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(file.Name())
		}
	}()
	hash, buffered := object.NewHash(kind, size), bufio.NewWriter(file)
	err = failpoint.Do("write", file.Name(), func() error {
		if err := odb.WriteLoose(buffered, kind, size, io.TeeReader(content, hash)); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return id, err
	}
	id = object.ID(hash.Sum(nil))
	if err := os.MkdirAll(filepath.Dir(q.disk.LoosePath(id)), 0o700); err != nil {
		return id, err
	}
	return id, failpoint.Rename(file.Name(), q.disk.LoosePath(id))
}

func (q *Quarantine) inMemory(id object.ID) (made, bool) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	o, ok := q.made[id]
	return o, ok
}

func (q *Quarantine) unwritten() []object.ID {
	q.mu.RLock()
	defer q.mu.RUnlock()
	return slices.Collect(maps.Keys(q.made))
}

func (q *Quarantine) holds(id object.ID) bool {
	_, ok := q.inMemory(id)
	return ok || (q.disk != nil && q.disk.Has(id))
}

// layers reads from a quarantine's memory, then its folder, then the repository.
type layers struct{ *Quarantine }

func (l layers) below(id object.ID) object.Source {
	if l.disk != nil && l.disk.Has(id) {
		return l.disk
	}
	return l.repo.objects
}

func (l layers) Stat(id object.ID) (object.Kind, int64, error) {
	if o, ok := l.inMemory(id); ok {
		return o.kind, int64(len(o.data)), nil
	}
	return l.below(id).Stat(id)
}

func (l layers) Read(id object.ID) (object.Kind, []byte, error) {
	if o, ok := l.inMemory(id); ok {
		return o.kind, o.data, nil
	}
	return l.below(id).Read(id)
}

func (l layers) Open(id object.ID) (io.ReadCloser, error) {
	if o, ok := l.inMemory(id); ok {
		return io.NopCloser(bytes.NewReader(o.data)), nil
	}
	return l.below(id).Open(id)
}

// Size is about what the objects here would add to the repository.
func (q *Quarantine) Size() (bytes int64) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	for _, o := range q.made {
		bytes += int64(len(o.data))
	}
	if q.disk != nil && !q.kept { // kept objects are counted already
		bytes += sizeOfFolder(q.path)
	}
	return bytes
}
