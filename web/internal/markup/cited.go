package markup

import (
	"html/template"
	"regexp"
	"strconv"
)

// rowStart cannot match a file's own text, which is escaped.
var rowStart = regexp.MustCompile(`<tr id="L\d+"`)

// MarkCited marks some of the [Rows] of a file, by their numbers.
func MarkCited(rows template.HTML, lines map[int]bool) template.HTML {
	if len(lines) == 0 {
		return rows
	}
	var w writer
	w.put(rowStart.ReplaceAllStringFunc(string(rows), func(start string) string {
		if n, _ := strconv.Atoi(start[len(`<tr id="L`) : len(start)-1]); lines[n] {
			return start + ` class="cited"`
		}
		return start
	}))
	return w.html()
}
