package markdown

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

const maxFrontMatter = 8 << 10

// writeFrontMatter writes the YAML at the start of a document as a table, and returns the rest of the document.
// It only parses, so an alias stays a name and cannot multiply.
func writeFrontMatter(w io.Writer, source string) (rest string) {
	body, opened := strings.CutPrefix(source, "---\n")
	matter, rest, closed := strings.Cut(body+"\n", "\n---\n")
	if !opened || !closed || len(matter) > maxFrontMatter {
		return source
	}
	file, err := parser.ParseBytes([]byte(matter), 0)
	if err != nil || len(file.Docs) != 1 {
		return source
	}
	mapping, ok := file.Docs[0].Body.(*ast.MappingNode)
	if !ok {
		return source
	}
	fmt.Fprint(w, "<table>")
	for _, pair := range mapping.Values {
		fmt.Fprintf(w, "<tr><th>%s</th><td>%s</td></tr>", cell(pair.Key), cell(pair.Value))
	}
	fmt.Fprintln(w, "</table>")
	return rest
}

func cell(node ast.Node) string {
	switch n := node.(type) {
	case *ast.StringNode:
		return html.EscapeString(n.Value)
	case *ast.LiteralNode:
		return html.EscapeString(n.Value.Value)
	}
	return strings.ReplaceAll(html.EscapeString(node.String()), "\n", "<br>")
}
