package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const (
	stateFile    = "cluster.json"
	stateVersion = 1
	// generationFile, in a repository's folder, has a random word that is part of the name of its caches on nodes.
	// Removing it outdates them all, even those on a node that is switched off.
	generationFile = "generation"
	// maxUnlisted is how many nodes are remembered after the scheduler has forgotten them.
	maxUnlisted = 1000
)

// State is what a forge remembers of its cluster.
type State struct {
	Version int                  `json:"version"`
	ID      string               `json:"id"`      // tells its tasks and caches from another forge's
	Address string               `json:"address"` // empty once the forge has been started without the cluster
	Size    Size                 `json:"size"`
	Nodes   map[string]NodeState `json:"nodes"` // by ID
}

// NodeState is what a node's latest worker has said.
type NodeState struct {
	Name    string   `json:"name"`
	Caches  []string `json:"caches,omitempty"`
	Problem string   `json:"problem,omitempty"`
	Hint    string   `json:"hint,omitempty"` // for the problem
}

// ReadState is zero for a forge that has never had a cluster.
func ReadState(dir string) (s State, err error) {
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	return s, refs.DecodeVersioned(data, stateVersion, &s)
}

func (s State) write(dir string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, stateFile), data)
}

// Leave notes that a forge now executes its jobs itself.
func Leave(dir string) error {
	s, err := ReadState(dir)
	if s.Address == "" || err != nil {
		return err
	}
	s.Address = ""
	return s.write(dir)
}

// Outdate makes sure that no node uses what it has of a repository again. A forge calls it with or without a cluster, since it may have had one.
func Outdate(repoDir string) error {
	if err := os.Remove(filepath.Join(repoDir, generationFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.Sync(repoDir)
}

// Outdated names the nodes that have yet to erase such caches. dir is the one that the state was read from.
func (s State) Outdated(dir string) (nodes []string) {
	for _, node := range s.Nodes {
		if slices.ContainsFunc(node.Caches, (&caches{dir: dir}).isStale) {
			nodes = append(nodes, node.Name)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// EraseOutdated has the nodes erase such caches: soon, or when they are back.
func (c *Cluster) EraseOutdated() {
	c.caches.mayBeStale.Store(true)
	c.wake.Send()
}

// caches knows which nodes keep something of which repositories.
type caches struct {
	dir        string
	log        *slog.Logger
	mayBeStale atomic.Bool

	mu       sync.Mutex
	state    State           // whose ID never changes
	unlisted map[string]bool // those of its nodes that the scheduler did not list last time
}

func openCaches(config Config, size Size) (*caches, error) {
	s, err := ReadState(config.Dir)
	if err != nil {
		return nil, err
	}
	if s.ID == "" { // so that it outlasts either a new key, or the deletion of this file
		s = State{ID: fmt.Sprintf("%.6x", sha256.Sum256(config.Key.Marshal())), Nodes: map[string]NodeState{}}
	}
	s.Version, s.Address, s.Size = stateVersion, config.Address, size
	c := &caches{dir: config.Dir, log: config.Log, state: s}
	c.mayBeStale.Store(true)
	c.save()
	return c, nil
}

// save needs the lock. A full disk must not keep the forge from starting, and each worker's greeting makes up for what is lost.
func (c *caches) save() {
	if err := c.state.write(c.dir); err != nil {
		c.log.Warn("cannot note what the cluster's nodes keep", "error", err)
	}
}

// nameOf gives the name under which nodes keep a repository's caches.
func (c *caches) nameOf(repo string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name := c.currentName(repo); name != "" {
		return name, nil
	}
	if err := durable.MkdirAll(filepath.Join(c.dir, repo)); err != nil {
		return "", err
	}
	generation := refs.NewID()
	return cacheName(repo, generation), durable.WriteFile(filepath.Join(c.dir, repo, generationFile), []byte(generation))
}

func cacheName(repo, generation string) string { return generation + "." + url.PathEscape(repo) }

func (c *caches) currentName(repo string) string {
	generation, err := os.ReadFile(filepath.Join(c.dir, repo, generationFile))
	if err != nil {
		return ""
	}
	return cacheName(repo, string(generation))
}

// isStale takes any name, since a node may say anything.
func (c *caches) isStale(name string) bool {
	_, escaped, _ := strings.Cut(name, ".")
	repo, err := url.PathUnescape(escaped)
	return err != nil || !filepath.IsLocal(repo) || c.currentName(repo) != name
}

func (c *caches) stale(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.isStale(name) })
}

// noteCaches takes a node's word for which outdated caches are left. It keeps the others, which another job may be about to make.
func (c *caches) noteCaches(node Node, names []string, problem error) {
	c.update(node, problem, func(known []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(slices.DeleteFunc(slices.Clone(known), c.isStale), names...))))
	})
	if slices.ContainsFunc(names, c.isStale) {
		c.mayBeStale.Store(true)
	}
}

func (c *caches) noteProblem(node Node, problem error) {
	c.update(node, problem, func(known []string) []string { return known })
}

func (c *caches) update(node Node, problem error, names func(known []string) []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.state.Nodes[node.ID]
	now := NodeState{Name: node.Name, Caches: names(was.Caches)}
	if problem != nil {
		now.Problem, now.Hint = fault.CauseOf(problem), fault.HintOf(problem)
	}
	if now.Name != was.Name || now.Problem != was.Problem || now.Hint != was.Hint || !slices.Equal(now.Caches, was.Caches) {
		c.state.Nodes[node.ID] = now
		c.save()
	}
}

func (c *caches) hasStale(nodeID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.state.Nodes[nodeID].Caches, c.isStale)
}

// withStale picks those of all the cluster's nodes that can erase something now.
func (c *caches) withStale(all []Node) (ready []Node) {
	if back := c.noteListed(all); !c.mayBeStale.Swap(false) && !back {
		return nil
	}
	for _, node := range all {
		if c.hasStale(node.ID) {
			if c.mayBeStale.Store(true); node.Ready {
				ready = append(ready, node)
			}
		}
	}
	return ready
}

// noteListed reports whether a node is back that the scheduler had forgotten, as it does one that is off for a day. That one still has its caches.
func (c *caches) noteListed(all []Node) (back bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unlisted := map[string]bool{}
	for id := range c.state.Nodes {
		unlisted[id] = true
	}
	for _, node := range all {
		back = back || c.unlisted[node.ID]
		delete(unlisted, node.ID)
	}
	for id := range unlisted {
		if len(unlisted) > maxUnlisted || len(c.state.Nodes[id].Caches) == 0 {
			delete(unlisted, id)
			delete(c.state.Nodes, id)
		}
	}
	c.unlisted = unlisted
	return back
}
