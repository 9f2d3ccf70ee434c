package memory

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/anchor"
	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxSimilarFiles = 50  // of the trunk, in which moved text is searched for
	maxChangedFiles = 200 // likewise, of a Place
	maxSearchTerms  = 32  // of the cited text, all of which such a file holds
	preparedBytes   = 8 << 20
)

// Citation is where cited text is now or, if it is stale, where it was.
type Citation struct {
	Path     string
	From, To int // 0 for a whole file
	Status   string
	Cited    string // as it was written
	Text     string // of the cited lines, as they were
}

// view finds cited text in one commit, for the length of one call.
type view struct {
	store    *Store
	commit   object.ID
	prepared *memo.Cache[object.ID, *anchor.File]
	changed  []diff.File // against the trunk
	compared bool
}

func (m *Store) viewAt(commit object.ID) *view {
	return &view{store: m, commit: commit, prepared: memo.New[object.ID](preparedBytes, (*anchor.File).Size)}
}

// viewOf looks at a Place's head, or at the trunk if none is named.
func (m *Store) viewOf(place string) (*view, error) {
	if place == "" {
		return m.viewAt(m.config.Repo.Snapshot().TrunkTip()), nil
	}
	p, err := m.config.Places.Find(place)
	return m.viewAt(p.Head), err
}

// locate looks where the text was, then under the file's later names, then in files that have gained it.
func (v *view) locate(ctx context.Context, c record.Citation) (Citation, error) {
	was := span{c.Path, c.From, c.To}
	now, err := v.follow(c.Path, c)
	if now == nil && err == nil {
		now, err = v.findMoved(ctx, c)
	}
	if now == nil {
		return Citation{was.path, was.from, was.to, Stale, was.String(), c.Text}, err
	}
	return Citation{now.path, now.from, now.to, Current, was.String(), c.Text}, err
}

func (v *view) findMoved(ctx context.Context, c record.Citation) (*span, error) {
	renamed, others, cut, err := v.candidates(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, path := range renamed {
		if now, err := v.follow(path, c); now != nil || err != nil {
			return now, err
		}
	}
	for _, path := range others {
		if path == c.Path || slices.Contains(renamed, path) {
			continue
		}
		now, err := v.search(v.commit, path, c)
		if err != nil {
			return nil, err
		} else if now == nil {
			continue
		}
		// A copy that was there all along is not the text that was cited.
		if then, err := v.search(c.Commit, path, c); then == nil {
			if object.IsMissing(err) {
				err = nil
			}
			return now, err
		}
	}
	if cut {
		notice.Warn(ctx, fault.New(fault.Limit, "the text cited from %s counts as stale, but too many files could hold it now to search them all", quoted(c.Path)).
			Hint("`memory show {repo} ID` names the lines, and `search REPO` finds a phrase of them"))
	}
	return nil, nil
}

// candidates lists the files that cited text may have moved to. cut means that there are more.
func (v *view) candidates(ctx context.Context, c record.Citation) (renamed, others []string, cut bool, err error) {
	err = v.store.query(ctx, graph.Code, func(x *index.Index) error {
		renamed, others = nil, nil
		for _, n := range x.Graph.Names(c.Path, graph.RenamedTo) {
			renamed = append(renamed, n.Name)
		}
		if !c.Distinct() {
			return nil
		}
		terms := new(words.Reader).Keywords(c.Text)
		terms = terms[:min(len(terms), maxSearchTerms)]
		found, err := x.Search(graph.File, fulltext.Query{Terms: terms, Limit: maxSimilarFiles + 1,
			Accept: func(held uint64) bool { return bits.OnesCount64(held) == len(terms) }})
		cut = len(found.Hits) > maxSimilarFiles
		for _, hit := range found.Hits {
			n, _ := x.Graph.Node(graph.Key(hit.Key))
			others = append(others, n.Name)
		}
		return err
	})
	if err == nil {
		err = v.compare(ctx)
	}
	for i, f := range v.changed {
		if f.OldPath != f.Path && (f.OldPath == c.Path || slices.Contains(renamed, f.OldPath)) {
			renamed = append(renamed, f.Path)
		} else if i < maxChangedFiles && c.Distinct() {
			others = append(others, f.Path)
		}
	}
	return renamed, others, cut || (len(v.changed) > maxChangedFiles && c.Distinct()), err
}

// compare finds what the index, which knows only the trunk, cannot.
func (v *view) compare(ctx context.Context) error {
	if v.compared {
		return nil
	}
	v.compared = true
	repo := v.store.config.Repo
	base, err := repo.History().MergeBase(v.commit, repo.Snapshot().TrunkTip())
	if err != nil || base == v.commit {
		return err
	}
	tree, err := object.TreeOf(repo, v.commit)
	if err == nil {
		v.changed, err = index.Changes(ctx, repo, object.Commit{Tree: tree, Parents: []object.ID{base}})
	}
	return err
}

// search returns nil if a commit's file does not hold the cited text.
func (v *view) search(commit object.ID, path string, c record.Citation) (*span, error) {
	file, err := v.file(commit, path)
	if file == nil || err != nil {
		return nil, err
	}
	if from, to, found := c.Find(file); found {
		return &span{path, from, to}, nil
	}
	return nil, nil
}

// follow is search for the cited file itself, under any of its names.
func (v *view) follow(path string, c record.Citation) (*span, error) {
	file, err := v.file(v.commit, path)
	if file == nil || err != nil {
		return nil, err
	}
	from, to, found := c.Follow(file, func() (then *anchor.File) {
		if then, err = v.file(c.Commit, c.Path); object.IsMissing(err) {
			err = nil
		}
		return cmp.Or(then, anchor.Read(""))
	})
	if !found {
		return nil, err
	}
	return &span{path, from, to}, err
}

// file returns nil if the commit has none at that path.
func (v *view) file(commit object.ID, path string) (*anchor.File, error) {
	repo := v.store.config.Repo
	node, err := object.LookupAt(repo, commit, path)
	if !node.HasBlob() {
		return nil, err
	}
	return v.prepared.Get(node.ID, func() (*anchor.File, error) {
		if _, size, err := repo.Stat(node.ID); err != nil || size > 2*maxCitedFileSize { // it may have grown
			return anchor.Read(""), err
		}
		content, err := object.ReadAs(repo, node.ID, object.KindBlob)
		return anchor.Read(string(content)), err
	})
}
