package trace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/internal/attributes"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// Attributes are what .gitattributes says about showing a file.
type Attributes struct {
	Generated, Handwritten bool   // linguist-generated is set, or is unset
	Encoding               string // from encoding, or else from working-tree-encoding
}

var attributeAnswers = memo.New[[sha256.Size]byte](1<<20, func(all map[string]Attributes) int { return 150 * len(all) })

// Attributes gives those that a commit assigns to some paths, which need not be in it. Do not change the result.
func (t *Tracer) Attributes(ctx context.Context, commit object.ID, paths ...string) (map[string]Attributes, error) {
	tree, err := object.TreeOf(t.src, commit)
	if err != nil {
		return nil, err
	}
	// An imported tree may have a name such as "..", at which git would give up on all.
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !fs.ValidPath(strings.ToValidUTF8(p, "?")) })
	files, err := attributes.Find(t.src, tree, paths)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	question := strings.Join(paths, "\x00") + "\x00"
	return attributeAnswers.Get(sha256.Sum256(fmt.Appendf(nil, "%q %s", files, question)), func() (map[string]Attributes, error) {
		dir, err := os.MkdirTemp(t.scratch, "attributes-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		if err := files.CheckOut(t.src, dir); err != nil {
			return nil, err
		}
		c := gitexec.Command{WorkTree: dir, Stdin: strings.NewReader(question),
			Args: []string{"check-attr", "--stdin", "-z", "linguist-generated", "working-tree-encoding", "encoding"}}
		found := map[string]Attributes{}
		var fields []string // a path, an attribute and its value
		err = t.records(ctx, c, 0, func(field string) error {
			if fields = append(fields, field); len(fields) < 3 {
				return nil
			}
			if field != "unspecified" {
				found[fields[0]] = found[fields[0]].with(fields[1], field)
			}
			fields = fields[:0]
			return nil
		})
		return found, err
	})
}

func (a Attributes) with(name, value string) Attributes {
	if name == "linguist-generated" {
		a.Handwritten = value == "unset" || value == "false"
		a.Generated = !a.Handwritten
	} else if value != "set" && value != "unset" {
		a.Encoding = value
	}
	return a
}
