package web

import (
	"strconv"

	"github.com/bailey-forge/bailey/forge/api"
)

const (
	pageSize    = 50
	offsetParam = "offset"
)

// pager links to the parts of a list before and after the one shown.
type pager struct{ Previous, Next string }

// listing is one page of a list.
type listing[T any] struct {
	Items []T
	Pager pager
}

// page asks for one item more than is shown, to learn whether others follow.
func (v *visit) page() api.Page { return api.Page{Limit: pageSize + 1, Offset: v.number(offsetParam)} }

// pager links to the parts of a size around the one that a parameter of the query starts.
func (v *visit) pager(param string, size int, more bool) (p pager) {
	start := v.number(param)
	if start > 0 {
		p.Previous = v.withQuery(param, strconv.Itoa(max(start-size, 0)))
	}
	if more {
		p.Next = v.withQuery(param, strconv.Itoa(start+size))
	}
	return p
}

// list calls an operation whose input holds v.page().
func list[In, T any](v *visit, op api.Op[In, []T], in In) (listing[T], error) {
	items, err := call(v, op, in)
	return listing[T]{items[:min(len(items), pageSize)], v.pager(offsetParam, pageSize, len(items) > pageSize)}, err
}

// showList renders a page that is nothing but a [list].
func showList[In, T any](v *visit, op api.Op[In, []T], in In, w view) (err error) {
	if w.data, err = list(v, op, in); err != nil {
		return err
	}
	return v.render(w)
}
