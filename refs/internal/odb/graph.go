package odb

import (
	"bytes"
	"io/fs"
	"os"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/go-git/go-git/v5/plumbing"
	commitgraph "github.com/go-git/go-git/v5/plumbing/format/commitgraph/v2"
	"golang.org/x/sys/unix"
)

// GraphFile is where git keeps the commit graph, within an objects folder.
const GraphFile = "info/commit-graph"

// graph only saves time, so one that is missing or cannot be read is no error.
type graph struct {
	commitgraph.Index
	file fs.FileInfo
}

type mappedFile struct {
	*bytes.Reader
	data []byte
}

func (f mappedFile) Close() error { return unix.Munmap(f.data) }

// follow opens the file, unless it is the one that is open.
func (g *graph) follow(path string) {
	info, err := os.Stat(path)
	if err == nil && os.SameFile(info, g.file) {
		return
	}
	g.close()
	data, err := mapFile(path) // since one lookup reads in some twenty places
	if err != nil {
		return
	}
	file := mappedFile{bytes.NewReader(data), data}
	if g.Index, err = commitgraph.OpenFileIndex(file); err != nil {
		file.Close()
		return
	}
	g.file = info
}

func (g *graph) close() {
	if g.Index != nil {
		_ = g.Close()
	}
	*g = graph{}
}

// Generation is a commit's topological level in the commit graph, or zero if it is not there.
func (d *Dir) Generation(id object.ID) uint32 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.graph.Index == nil {
		return 0
	}
	position, err := d.graph.GetIndexByHash(plumbing.Hash(id))
	if err != nil {
		return 0
	}
	commit, err := d.graph.GetCommitDataByIndex(position)
	if err != nil {
		return 0
	}
	return uint32(commit.Generation)
}
