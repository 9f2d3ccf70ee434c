package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/bailey-forge/bailey/internal/text"
)

// MaxSize is the size in bytes of the largest file.
const MaxSize = 256 << 10

// The YAML parser recurses, and copies the keys above a value for each value, so these are checked first.
const (
	maxTokens  = 20_000
	maxKeys    = 2000
	maxNesting = 16
	maxKeySize = 100
)

const quoteHint = `put a value that starts with *, !, &, @, { or [, or holds ": ", in quotes`

// parseYAML returns the file's one document, which is nil when the file holds nothing.
func parseYAML(saved []byte) (root ast.Node, mistake *Mistake) {
	// The file comes from a push, and a fault in the library must not end the server.
	defer func() {
		if recover() != nil {
			root, mistake = nil, &Mistake{1, "the file is not valid YAML"}
		}
	}()
	source, mistake := decode(saved)
	if mistake != nil {
		return nil, mistake
	}
	tokens := lexer.Tokenize(source)
	if mistake := checkTokens(tokens); mistake != nil {
		return nil, mistake
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxMistake(err)
	}
	for _, document := range file.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			if root != nil {
				return nil, &Mistake{lineOf(document.Body), secondDocument}
			}
			root = document.Body
		}
	}
	return root, nil
}

const secondDocument = `a second YAML document starts here; remove the "---" or "..." above it`

func decode(saved []byte) (string, *Mistake) {
	if len(saved) > MaxSize {
		return "", &Mistake{1, fmt.Sprintf("the file is larger than %d KiB", MaxSize>>10)}
	}
	source, err := text.Decode(saved)
	if err != nil {
		return "", &Mistake{1, "the file is not text; save it as UTF-8"}
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	for i, line := range lines {
		content := strings.TrimLeftFunc(line, unicode.IsSpace)
		indent := line[:len(line)-len(content)]
		switch {
		case !utf8.ValidString(line) || strings.ContainsFunc(line, isControl):
			return "", &Mistake{i + 1, "this line holds bytes that are not text; save the file as UTF-8"}
		case content == "":
			lines[i] = ""
		case strings.HasPrefix(indent, "\t") && content[0] != '#':
			return "", &Mistake{i + 1, "this line is indented with a tab; YAML needs spaces"}
		case strings.Trim(indent, " \t") != "" || strings.Contains(content, ":\u00a0"):
			return "", &Mistake{i + 1, "this line holds a special space, such as a no-break space; use plain spaces"}
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func isControl(r rune) bool { return r != '\t' && unicode.IsControl(r) }

func checkTokens(tokens token.Tokens) *Mistake {
	var (
		brackets, keys int
		indents        []int // columns of the open block lists and mappings
		started, ended bool
		directiveLine  int
	)
	for i, tk := range tokens {
		line := max(1, tk.Position.Line)
		switch tk.Type {
		case token.CommentType:
			continue
		case token.DirectiveType:
			directiveLine = line
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = started
			continue
		case token.TagType, token.MappingKeyType, token.MergeKeyType:
			return &Mistake{line, "YAML tags (!), merges (<<) and explicit keys (?) are not supported; " + quoteHint}
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		}
		isKey := tk.NextType() == token.MappingValueType
		if isKey {
			keys++
		}
		if brackets == 0 && (isKey || tk.Type == token.SequenceEntryType) {
			for len(indents) > 0 && indents[len(indents)-1] >= tk.Position.Column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, tk.Position.Column)
		}
		switch {
		case ended:
			return &Mistake{line, secondDocument}
		case i >= maxTokens:
			return &Mistake{line, fmt.Sprintf("the file holds more than %d YAML tokens; use fewer, wider patterns", maxTokens)}
		case keys > maxKeys:
			return &Mistake{line, fmt.Sprintf("the file holds more than %d keys", maxKeys)}
		case brackets+len(indents) > maxNesting:
			return &Mistake{line, fmt.Sprintf("values are nested more than %d deep", maxNesting)}
		case isKey && len(tk.Value) > maxKeySize:
			return &Mistake{line, "unknown key; " + quoteHint}
		}
		started = started || line != directiveLine
	}
	return nil
}

func syntaxMistake(err error) *Mistake {
	// The error's own text shows the lines around the fault, so only its parts are used.
	cause, ok := errors.AsType[yaml.Error](err)
	if !ok || cause.GetToken() == nil {
		return &Mistake{1, "the file is not valid YAML"}
	}
	message := fmt.Sprintf("not valid YAML: %s; check the indentation, and %s", Redact(cause.GetMessage()), quoteHint)
	return &Mistake{max(1, cause.GetToken().Position.Line), message}
}

func lineOf(node ast.Node) int {
	if node == nil || node.GetToken() == nil {
		return 1
	}
	return max(1, node.GetToken().Position.Line)
}
