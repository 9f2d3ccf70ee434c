package triggers

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/internal/yamlfile"
)

// document is the file's text, which is edited by lines so that its comments and layout stay.
type document struct {
	lines    []string
	triggers []Trigger // what the text must read as
	key      int       // the index of the line with the list's key, or -1
	bounds   []int     // that of each trigger's first line, and then of the line after the list
}

// editFile applies an edit, and refuses it unless the file then reads as intended.
func editFile(saved []byte, edit func(*document) error) ([]byte, error) {
	all, mistakes := parse(saved)
	if mistakes != nil {
		return nil, errMistakes(mistakes)
	}
	source, err := text.Decode(saved)
	if err != nil {
		return nil, err
	}
	lineBreak := "\n"
	if strings.Contains(source, "\r\n") {
		lineBreak = "\r\n"
	}
	file := document{triggers: all}
	for line := range strings.Lines(source) {
		file.lines = append(file.lines, strings.TrimRight(line, "\r\n"))
	}
	if mistakes := file.locate(); mistakes != nil {
		return nil, errMistakes(mistakes)
	}
	if err := edit(&file); err != nil {
		return nil, err
	}
	edited := []byte(strings.Join(file.lines, lineBreak) + lineBreak)
	if read, mistakes := parse(edited); mistakes != nil || !slices.EqualFunc(read, file.triggers, func(a, b Trigger) bool { return a.Digest() == b.Digest() }) {
		return nil, fault.New(fault.Conflict, "%s is full, or is laid out in a way that the forge cannot edit", Path).Hint("edit it in a clone, and push")
	}
	return edited, nil
}

// locate finds the lines of the list and of each trigger.
func (d *document) locate() yamlfile.Mistakes {
	var seen map[string]int
	mistakes := yamlfile.Read([]byte(strings.Join(d.lines, "\n")), "the file", func(r *yamlfile.Reader, v yamlfile.Value) {
		seen = r.Mapping(v, yamlfile.Fields{"version": func(yamlfile.Value) {}, "triggers": func(list yamlfile.Value) {
			r.List(list, "a trigger", func(v yamlfile.Value) { d.bounds = append(d.bounds, v.Line()-1) })
		}})
	})
	end := len(d.lines)
	if d.key = seen["triggers"] - 1; d.key >= 0 && seen["version"] > seen["triggers"] {
		end = seen["version"] - 1
	}
	d.bounds = append(d.bounds, end)
	return mistakes
}

func (d *document) index(name string) int {
	return slices.IndexFunc(d.triggers, func(t Trigger) bool { return t.Name == name })
}

func (d *document) add(entry string, t Trigger) error {
	if d.index(t.Name) >= 0 {
		return fault.New(fault.Conflict, "there is already a trigger with the name %s", t.Name).Hint("choose another name, or remove that one first")
	}
	indent, added := "  ", []string{}
	switch {
	case len(d.triggers) > 0:
		first := d.lines[d.bounds[0]]
		indent = first[:len(first)-len(strings.TrimLeft(first, " "))]
	case d.key >= 0:
		d.lines[d.key] = strings.Replace(d.lines[d.key], " []", "", 1)
	default:
		added = append(added, "triggers:")
	}
	for line := range strings.Lines(entry) {
		if line = strings.TrimSuffix(line, "\n"); strings.TrimSpace(line) != "" {
			added = append(added, indent+line)
		} else {
			added = append(added, "")
		}
	}
	d.lines, d.triggers = slices.Insert(d.lines, d.bounds[len(d.triggers)], added...), append(d.triggers, t)
	return nil
}

func (d *document) remove(name string) error {
	at := d.index(name)
	if at < 0 {
		return fault.New(fault.NotFound, "the trunk's %s has no trigger of that name", Path).Hint("see `trigger list {repo}`; `trigger disable` stops a configured agent")
	}
	from, to := d.bounds[at], d.bounds[at+1]
	// A comment that is indented no further than the item is about what follows it.
	for to > from && strings.HasPrefix(strings.TrimSpace(d.lines[to-1]), "#") && strings.Index(d.lines[to-1], "#") <= strings.Index(d.lines[from], "-") {
		to--
	}
	d.lines, d.triggers = slices.Delete(d.lines, from, to), slices.Delete(d.triggers, at, at+1)
	return nil
}
