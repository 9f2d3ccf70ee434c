// Package docs holds the README and the manual to the product that they describe.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

// page is what a Markdown file shows that can go out of date.
type page struct {
	anchors, links, spans []string
	blocks                map[string][]string // by language
	steps                 []step
}

// step is a code block, a picture or a section's heading, in the order in which a reader meets them.
type step struct {
	kind string // what follows the block's opening fence, "image" or "section"
	text string // the block's content, the picture's path or the section's title
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPages(t *testing.T) map[string]page {
	paths, _ := filepath.Glob(root + "/docs/*.md")
	nested, _ := filepath.Glob(root + "/docs/*/*.md")
	if len(nested) == 0 {
		t.Fatal("the manual has moved")
	}
	pages := map[string]page{}
	for _, path := range slices.Concat(paths, nested, []string{root + "/README.md", root + "/CONTRIBUTING.md"}) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		p := page{blocks: map[string][]string{}}
		_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				p.note(node, source)
			}
			return ast.WalkContinue, nil
		})
		pages[path] = p
	}
	return pages
}

func (p *page) note(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading:
		if node.Level == 2 {
			p.steps = append(p.steps, step{"section", string(node.Lines().Value(source))})
		}
		title := notInAnchor.ReplaceAllString(string(node.Lines().Value(source)), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(strings.ToLower(title), " ", "-"))
	case *ast.RawHTML:
		if id, ok := strings.CutPrefix(string(node.Segments.Value(source)), `<a id="`); ok {
			p.anchors = append(p.anchors, strings.TrimSuffix(id, `">`))
		}
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.steps = append(p.steps, step{"image", string(node.Destination)})
		p.links = append(p.links, string(node.Destination))
	case *ast.CodeSpan:
		first, last := node.FirstChild().(*ast.Text), node.LastChild().(*ast.Text)
		p.spans = append(p.spans, strings.ReplaceAll(string(source[first.Segment.Start:last.Segment.Stop]), "\n", " "))
	case *ast.FencedCodeBlock:
		language := string(node.Language(source))
		p.blocks[language] = append(p.blocks[language], string(node.Lines().Value(source)))
		if node.Info != nil {
			p.steps = append(p.steps, step{string(node.Info.Value(source)), string(node.Lines().Value(source))})
		}
	}
}

func TestLinksResolveAndTheReadmeListsEachPage(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	for path, p := range pages {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(pages[target].anchors, anchor) {
				t.Errorf("%s: the link %s leads nowhere", path, link)
			}
		}
		if name := strings.TrimPrefix(path, root+"/"); name != "README.md" && !slices.Contains(pages[root+"/README.md"].links, name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func TestSourceFilesThatAreNamedExist(t *testing.T) {
	t.Parallel()
	source := regexp.MustCompile(`^((cmd|forge|internal|test|scripts)/[\w./-]+|(refs|jailer|places|runs|memory|sandbox|web)/[\w/]+\.go)$`)
	for path, p := range readPages(t) {
		for _, span := range p.spans {
			if strings.Contains(span, "task-count") { // a file that the reader of CONTRIBUTING.md creates
				continue
			}
			if _, err := os.Stat(filepath.Join(root, span)); source.MatchString(span) && err != nil {
				t.Errorf("%s: there is no %s", path, span)
			}
		}
	}
}
