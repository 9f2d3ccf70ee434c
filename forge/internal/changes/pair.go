package changes

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on a file that is compared.
const (
	maxFileSize  = 10 << 20
	maxFileLines = 200_000
)

// The obstacles to comparing a file's lines.
const (
	binary   = "binary"
	tooLarge = "too-large"
)

// pair is a file's two versions, which are read when they are first needed.
type pair struct {
	src object.Source
	diff.File
	asText bool

	sizes   [2]int64
	content [2][]byte
	lines   [2][]string
}

// load reports whether the two are small enough, and then reads them.
func (p *pair) load() (fits bool, err error) {
	nodes := [...]object.Node{p.From, p.To}
	for i, node := range nodes {
		if node.HasBlob() && err == nil {
			_, p.sizes[i], err = p.src.Stat(node.ID)
		}
	}
	fits = slices.Max(p.sizes[:]) <= maxFileSize
	for i, node := range nodes {
		if node.Mode == object.ModeSubmodule {
			p.content[i] = []byte("commit " + node.ID.String() + "\n")
		} else if node.HasBlob() && fits && err == nil {
			p.content[i], err = object.ReadAs(p.src, node.ID, object.KindBlob)
		}
	}
	return fits, err
}

func (p *pair) split() {
	p.lines = [2][]string{diff.Split(string(p.content[0])), diff.Split(string(p.content[1]))}
}

// IsBinary reports whether content is no use to read. Git asks only for a NUL byte, but one of
// those must not hide a script from its reviewer.
func IsBinary(content []byte) bool {
	sample, odd := content[:min(len(content), 8000)], 0
	for _, r := range string(sample) {
		if r == utf8.RuneError || (r < ' ' && (r < '\t' || r > '\r')) {
			odd++
		}
	}
	return object.IsBinary(sample) && odd > 2 && odd*10 > len(sample)
}

// measurement is all that is known of a pair without its text.
type measurement struct {
	sizes          [2]int64
	obstacle       string
	generated      bool
	added, deleted int
	edits          []diff.Edit
}

type pairKey struct {
	from, to object.Node
	asText   bool
}

func (p *pair) key() pairKey { return pairKey{p.From, p.To, p.asText} }

var measurements = memo.New[pairKey](1<<20, func(m measurement) int { return 32 * cap(m.edits) })

func (p *pair) measure() (measurement, error) {
	return measurements.Get(p.key(), func() (measurement, error) {
		fits, err := p.load()
		m := measurement{sizes: p.sizes}
		before, after := p.content[0], p.content[1]
		switch newline := []byte("\n"); {
		case err != nil || !fits || max(bytes.Count(before, newline), bytes.Count(after, newline)) > maxFileLines:
			m.obstacle = tooLarge
		case !p.asText && (IsBinary(before) || IsBinary(after)):
			m.obstacle = binary
		default:
			p.split()
			// A mark that the change itself adds to a file is not believed.
			m.generated = (!p.From.Exists() || risk.Generated("", before)) && (!p.To.Exists() || risk.Generated("", after))
			m.edits = diff.Lines(p.lines[0], p.lines[1])
		}
		for _, e := range m.edits {
			m.added, m.deleted = m.added+e.NewEnd-e.New, m.deleted+e.OldEnd-e.Old
		}
		return m, err
	})
}
