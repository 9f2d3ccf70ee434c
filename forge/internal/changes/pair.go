package changes

import (
	"context"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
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

	versions *diff.Versions
	lines    [2][]string
}

// split fills in the lines.
func (p *pair) split() error {
	if p.versions == nil {
		versions, err := p.Read(p.src)
		if err != nil {
			return err
		}
		if !p.asText {
			versions.Decode(p.Encoding)
		}
		p.versions = &versions
	}
	p.lines = p.versions.Lines()
	return nil
}

// measurement is all that is known of a pair without its text.
type measurement struct {
	sizes          [2]int64
	encodings      [2]string
	obstacle       string
	generated      bool
	added, deleted int
	edits          []diff.Edit
}

type pairKey struct {
	from, to object.Node
	asText   bool
	encoding string
}

func (p *pair) key() pairKey { return pairKey{p.From, p.To, p.asText, p.Encoding} }

var measurements = memo.New[pairKey](1<<20, func(m measurement) int { return 32 * cap(m.edits) })

func (p *pair) measure(ctx context.Context) (measurement, error) {
	return measurements.Get(p.key(), func() (measurement, error) {
		c, err := p.Compare(ctx, p.src, p.asText)
		if err != nil {
			return measurement{}, err
		}
		p.versions = &c.Versions
		m := measurement{sizes: c.Sizes, encodings: c.Encodings, added: c.Added, deleted: c.Deleted, edits: c.Edits}
		switch {
		case c.TooLarge:
			m.obstacle = tooLarge
		case c.Binary:
			m.obstacle = binary
		default:
			// A mark that the change itself adds to a file is not believed.
			m.generated = (!p.From.Exists() || risk.Generated("", c.Content[0])) && (!p.To.Exists() || risk.Generated("", c.Content[1]))
		}
		return m, nil
	})
}
