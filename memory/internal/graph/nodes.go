package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
)

// Kind is what a node is.
type Kind int

// The kinds of node. Tasks and comments are only there to be found by a search.
const (
	Episode Kind = iota + 1
	File
	Commit
	Place
	Run
	Step
	Actor
	Task
	Comment
)

var kindNames = [...]string{"", "episode", "file", "commit", "place", "run", "step", "actor", "task", "comment"}

func (k Kind) String() string { return kindNames[k] }

// ParseKind returns 0 for a name that is no kind's.
func ParseKind(name string) Kind { return Kind(max(slices.Index(kindNames[:], name), 0)) }

// Key is a node's kind, then its number in the chain for an episode, else a hash of its name.
// So keys, and the order of ties, are the same after a rebuild.
type Key int64

const keyBits = 59

// Key is that of the node with this kind and name.
func (k Kind) Key(name string) Key {
	sum := sha256.Sum256([]byte(name))
	return Key(k)<<keyBits | Key(binary.BigEndian.Uint64(sum[:])>>(64-keyBits))
}

// Kind is that of the key's node.
func (k Key) Kind() Kind { return Kind(k >> keyBits) }

// Node is anything but an episode.
type Node struct {
	Key           Key
	Name          string
	Label, Author string
	Object        object.ID // a commit, or the blob of a file that is on the trunk
	Body          string    // the text to search, unless Object has it
	Path          string    // of a comment on a line
	Line          int
}

// Name returns the key of a node, which it adds if it is new.
func (g *Graph) Name(kind Kind, name string) Key {
	key := kind.Key(name)
	if !g.named[key] {
		g.named[key] = true
		g.exec("INSERT OR IGNORE INTO nodes (key, name) VALUES (?, ?)", key, name)
	}
	return key
}

// Put adds or replaces a node.
func (g *Graph) Put(n Node) {
	g.exec("REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", n.Key, n.Name, n.Label, n.Author, n.Object[:], n.Body, n.Path, n.Line)
}

// Node looks one up.
func (g *Graph) Node(key Key) (Node, bool) {
	return first(rows(g, func(n *Node) []any {
		return []any{&n.Key, &n.Name, &n.Label, &n.Author, (*hash)(&n.Object), &n.Body, &n.Path, &n.Line}
	}, "SELECT * FROM nodes WHERE key = ?", key))
}

// SetLength records the length of a node's text. A length of 0 says that the text index has none.
func (g *Graph) SetLength(key Key, length int) {
	corpus := g.Corpus[key.Kind()]
	if old := value[int](g, "SELECT length FROM documents WHERE key = ?", key); old > 0 {
		g.exec("DELETE FROM documents WHERE key = ?", key)
		corpus = Corpus{corpus.Documents - 1, corpus.Terms - old}
	}
	if length > 0 {
		g.exec("INSERT INTO documents VALUES (?, ?)", key, length)
		corpus = Corpus{corpus.Documents + 1, corpus.Terms + length}
	}
	g.Corpus[key.Kind()] = corpus
}
