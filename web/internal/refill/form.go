package refill

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Form is a form and its controls, wherever on the page those are.
type Form struct {
	node     *html.Node
	controls []*html.Node
}

// likeness counts the values that tell this form from others, and is negative if it cannot be the one that was sent.
func (f *Form) likeness(path string, sent url.Values) (score int) {
	leadsThere := func(address string) bool {
		parsed, err := url.Parse(address)
		return err == nil && parsed.Path == path
	}
	posts := leadsThere(attr(f.node, "action"))
	for _, n := range f.controls {
		posts = posts || leadsThere(attr(n, "formaction"))
		values, given := sent[attr(n, "name")]
		same := slices.Contains(values, attr(n, "value"))
		switch hidden := attr(n, "type") == "hidden"; {
		case given && values == nil:
		case hidden && !same:
			return -1
		case same || (given && n.DataAtom != atom.Button):
			score++
		}
	}
	if !posts {
		return -1
	}
	return score
}

// typed are the controls that take text or a choice from a list.
func (f *Form) typed() []*html.Node {
	if f == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.controls), func(n *html.Node) bool {
		return n.DataAtom == atom.Button || slices.Contains([]string{"hidden", "checkbox", "radio"}, attr(n, "type"))
	})
}

// control finds the first field of a name that can be seen, or nil.
func (f *Form) control(name string) *html.Node {
	if f == nil || name == "" {
		return nil
	}
	for _, n := range f.controls {
		if attr(n, "name") == name && attr(n, "type") != "hidden" && n.DataAtom != atom.Button {
			return n
		}
	}
	return nil
}

// Fill gives each control what was sent for it, and keeps live updates from undoing that. A password stays empty.
func (f *Form) Fill(sent url.Values) {
	choose := func(n *html.Node, mark string, chosen bool) {
		if unset(n, mark); chosen {
			set(n, mark, "")
		}
	}
	for _, n := range f.controls {
		name, before := attr(n, "name"), valueOf(n)
		switch kind := attr(n, "type"); {
		case kind == "checkbox" || kind == "radio":
			choose(n, "checked", slices.Contains(sent[name], cmp.Or(attr(n, "value"), "on")))
		case n.DataAtom == atom.Button || kind == "hidden" || kind == "password" || len(sent[name]) == 0:
		case n.DataAtom == atom.Select:
			for option := range n.Descendants() {
				if option.DataAtom == atom.Option {
					choose(option, "selected", slices.Contains(sent[name], cmp.Or(attr(option, "value"), textOf(option))))
				}
			}
		case n.DataAtom == atom.Textarea:
			if n.FirstChild == nil {
				n.AppendChild(&html.Node{Type: html.TextNode})
			}
			n.FirstChild.Data = strings.ReplaceAll(sent.Get(name), "\r\n", "\n")
		default:
			set(n, "value", sent.Get(name))
		}
		if valueOf(n) != before {
			reveal(n)
			set(f.node, "data-keep", "")
		}
	}
}

func textOf(n *html.Node) string {
	if n.FirstChild == nil {
		return ""
	}
	return n.FirstChild.Data
}

func valueOf(n *html.Node) string {
	if n.DataAtom == atom.Textarea {
		return textOf(n)
	}
	return attr(n, "value")
}

// Blame names the field of a filled form that a refusal is about, if it can tell. Operations know nothing of forms,
// but their refusals quote the value that is wrong, or call it by its name.
func (f *Form) Blame(refusal *fault.Error) (name string) {
	const longestQuoted = 200
	if refusal.Kind == fault.Internal {
		return ""
	}
	mentions := func(word string) bool {
		if word == "" || len(word) > longestQuoted {
			return false
		}
		found, _ := regexp.MatchString(`(?i)(^|[^\w/-]|--)`+regexp.QuoteMeta(word)+`($|[^\w/-])`, refusal.Cause) // a word that is no UTF-8 is not found
		return found
	}
	aboutInput := refusal.Kind != fault.Conflict && refusal.Kind != fault.Denied
	var texts []string
	best := 0
	for _, n := range f.controls {
		if attr(n, "type") == "checkbox" && mentions("--"+attr(n, "name")) {
			return attr(n, "name")
		}
	}
	for _, n := range f.typed() {
		score := 0
		if value := strings.TrimSpace(valueOf(n)); n.DataAtom == atom.Input && mentions(value) {
			score += 2 + len(value)
		}
		if aboutInput && (mentions(attr(n, "name")) || mentions(labelOf(n))) {
			score++
		}
		if score > best {
			name, best = attr(n, "name"), score
		}
		if n.DataAtom != atom.Select {
			texts = append(texts, attr(n, "name"))
		}
	}
	if name == "" && aboutInput && len(texts) == 1 {
		return texts[0]
	}
	return name
}

// flagOrCode is a flag, or else text between backticks, which is to be typed as it is.
var flagOrCode = regexp.MustCompile("`[^`]*`|--[a-z][a-z-]*")

// Reword calls the flags in a refusal by the labels of the fields that stand for them, and leaves out a command's usage.
func (f *Form) Reword(refusal *fault.Error) *fault.Error {
	relabel := func(text string) string {
		return flagOrCode.ReplaceAllStringFunc(text, func(flag string) string {
			for _, n := range f.controls {
				if "--"+attr(n, "name") == flag && labelOf(n) != "" {
					return "“" + labelOf(n) + "”"
				}
			}
			return flag
		})
	}
	worded := *refusal
	if worded.Cause, worded.Next = relabel(refusal.Cause), relabel(refusal.Next); strings.HasPrefix(refusal.Next, "usage: ") {
		worded.Next = "correct it, and send the form again"
	}
	return &worded
}

// rowOf is a control with its label, or the group that it is in.
func rowOf(control *html.Node) *html.Node {
	return cmp.Or(enclosing(control, atom.Fieldset), enclosing(control, atom.Label), control)
}

// labelOf is the first text of a control's row.
func labelOf(control *html.Node) string {
	if row := rowOf(control); row != control {
		for n := range row.Descendants() {
			if text := strings.TrimSpace(n.Data); n.Type == html.TextNode && text != "" {
				return text
			}
		}
	}
	return ""
}
