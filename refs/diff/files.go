package diff

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on the search for files that were renamed and also edited. Past them, such a file shows as deleted and added.
const (
	maxRenamePairs    = 200 * 200
	maxRenameFileSize = 1 << 20
	maxRenameBytes    = 16 << 20
	minSimilarity     = 0.5
)

// File is a change to one file, link or submodule.
type File struct {
	Path     string
	OldPath  string // the same as Path, unless it was renamed
	From, To object.Node
	// Uncompared marks a deletion or an addition that may be half of an edited rename, and was past the limits of the search.
	Uncompared bool
	Encoding   string // that an attribute declares; the caller may fill it in
}

// Files lists what differs between two trees, in order of path.
func Files(ctx context.Context, src object.Source, from, to object.ID) ([]File, error) {
	changes, err := (&object.Differ{Source: src}).Changes(ctx, to, from)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(changes))
	var gone, come []*File
	for i, c := range changes {
		files[i] = File{Path: c.Path, OldPath: c.Path, From: c.From[0], To: c.To}
		switch f := &files[i]; {
		case f.From.IsFile() && !f.To.Exists():
			gone = append(gone, f)
		case f.To.IsFile() && !f.From.Exists():
			come = append(come, f)
		}
	}
	pairIdentical(gone, come, path.Base)
	pairIdentical(gone, come, func(string) string { return "" })
	gone, come = slices.DeleteFunc(gone, paired), slices.DeleteFunc(come, paired)
	if pairs := len(gone) * len(come); pairs > maxRenamePairs {
		for _, f := range slices.Concat(gone, come) {
			f.Uncompared = true
		}
	} else if pairs > 0 {
		err = pairSimilar(ctx, src, gone, come)
	}
	return slices.DeleteFunc(files, func(f File) bool { return f == File{} }), err
}

func paired(f *File) bool { return f.From.Exists() == f.To.Exists() }

// rename leaves the zero File where the deletion was.
func rename(gone, come *File) { come.OldPath, come.From, *gone = gone.Path, gone.From, File{} }

// pairIdentical pairs files with the same content, whose paths also have the same trait.
func pairIdentical(gone, come []*File, trait func(path string) string) {
	type key struct {
		content object.ID
		trait   string
	}
	waiting, empty := map[key][]*File{}, object.Sum(object.KindBlob, nil)
	for _, f := range gone {
		if k := (key{f.From.ID, trait(f.Path)}); !paired(f) && (k.content != empty || k.trait != "") {
			waiting[k] = append(waiting[k], f)
		}
	}
	for _, f := range come {
		if k := (key{f.To.ID, trait(f.Path)}); !paired(f) && len(waiting[k]) > 0 {
			rename(waiting[k][0], f)
			waiting[k] = waiting[k][1:]
		}
	}
}

func pairSimilar(ctx context.Context, src object.Source, gone, come []*File) error {
	seed, budget := maphash.MakeSeed(), int64(maxRenameBytes)
	prints := map[*File]fingerprint{}
	for _, f := range slices.Concat(gone, come) {
		blob := cmp.Or(f.From, f.To).ID
		_, size, err := src.Stat(blob)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if f.Uncompared = size > min(budget, maxRenameFileSize); f.Uncompared {
			continue
		}
		data, err := object.ReadAs(src, blob, object.KindBlob)
		if err != nil {
			return err
		}
		prints[f], budget = fingerprintOf(seed, string(data)), budget-size
	}
	type candidate struct {
		gone, come *File
		similarity float64
	}
	var candidates []candidate
	for _, g := range gone {
		for _, c := range come {
			if similarity := prints[g].similarity(prints[c]); similarity >= minSimilarity {
				candidates = append(candidates, candidate{g, c, similarity})
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.similarity, a.similarity) })
	for _, c := range candidates {
		if !paired(c.gone) && !paired(c.come) {
			rename(c.gone, c.come)
		}
	}
	return nil
}

// fingerprint is a file's distinct lines, in order of their hashes, and the bytes that each accounts for.
type fingerprint struct {
	lines []weightedLine
	size  int
}

type weightedLine struct {
	hash  uint64
	bytes int
}

func fingerprintOf(seed maphash.Seed, text string) fingerprint {
	weights := map[uint64]int{}
	for line := range strings.Lines(text) {
		weights[maphash.String(seed, strings.TrimSpace(line))] += len(line)
	}
	f := fingerprint{size: len(text)}
	for hash, bytes := range weights {
		f.lines = append(f.lines, weightedLine{hash, bytes})
	}
	slices.SortFunc(f.lines, func(a, b weightedLine) int { return cmp.Compare(a.hash, b.hash) })
	return f
}

// similarity is the share of the larger file that the smaller has too.
func (f fingerprint) similarity(other fingerprint) float64 {
	shared := 0
	for a, b := f.lines, other.lines; len(a) > 0 && len(b) > 0; {
		switch {
		case a[0].hash < b[0].hash:
			a = a[1:]
		case a[0].hash > b[0].hash:
			b = b[1:]
		default:
			shared, a, b = shared+min(a[0].bytes, b[0].bytes), a[1:], b[1:]
		}
	}
	return float64(shared) / float64(max(f.size, other.size, 1))
}
