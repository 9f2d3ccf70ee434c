package clone

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

const (
	maxFetchTips = 1000 // that a fetch names to origin as what it has
	maxPacks     = 32
)

// Fetch is for a node's copy of a repository, which is bare. It brings these objects, and all that they reach.
type Fetch struct {
	Commits []oid.ID // and tags
	// Others are trees and blobs. Origin would send a tree whole, so they wait for the commits, which mostly bring them.
	Others []oid.ID
}

func (c Config) fetch(wanted Fetch) error {
	if !exists("objects/info") { // which git makes last
		if err := (git{}).do("init", "--quiet", "--bare", "--template="); err != nil {
			return err
		}
	}
	commits, err := c.fetchMissing(wanted.Commits)
	if err != nil {
		return err
	}
	if err := keepTips(commits); err != nil {
		return err
	}
	if _, err := c.fetchMissing(wanted.Others); err != nil {
		return err
	}
	if packs, _ := filepath.Glob("objects/pack/*.pack"); len(packs) > maxPacks {
		return git{}.do("repack", "--quiet", "-d", "-n", "--geometric=2") // which keeps what no ref reaches
	}
	return nil
}

// fetchMissing takes an object that is there to have all that it reaches, since each fetch comes as one pack.
func (c Config) fetchMissing(ids []oid.ID) ([]oid.ID, error) {
	missing, err := missingOf(ids)
	if len(missing) == 0 || err != nil {
		return nil, err
	}
	return missing, git{stdin: joinIDs(missing)}.do("-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--stdin", c.Origin)
}

// keepTips gives refs to the commits that came last, since git tells origin only of those that have one.
func keepTips(commits []oid.ID) error {
	if len(commits) == 0 {
		return nil
	}
	list, _ := os.ReadFile("packed-refs") // a new copy has none
	for _, id := range commits {
		list = fmt.Appendf(list, "%s refs/fetched/%[1]s\n", id)
	}
	lines := slices.Collect(bytes.Lines(list))
	if err := writeFile("packed-refs.new", bytes.Join(lines[max(len(lines)-maxFetchTips, 0):], nil)); err != nil {
		return err
	}
	return os.Rename("packed-refs.new", "packed-refs")
}

// missingOf lists, once each, the objects that git does not find.
func missingOf(ids []oid.ID) (missing []oid.ID, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := git{stdin: joinIDs(ids), lenient: true}.run("cat-file", "--batch-check=%(objectname)", "--buffer")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(found)))) {
		if digits, isMissing := strings.CutSuffix(line, " missing\n"); isMissing {
			id, _ := oid.Parse(digits) // git repeats what it was given
			missing = append(missing, id)
		}
	}
	return missing, err
}

func joinIDs(ids []oid.ID) (lines []byte) {
	for _, id := range ids {
		lines = fmt.Appendln(lines, id)
	}
	return lines
}
