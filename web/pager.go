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

// list calls an operation whose input holds v.page().
func list[T any](v *visit, operation string, in any) (l listing[T], err error) {
	l.Items, err = call[[]T](v, operation, in)
	offset := v.number(offsetParam)
	if offset > 0 {
		l.Pager.Previous = v.withQuery(offsetParam, strconv.Itoa(max(offset-pageSize, 0)))
	}
	if len(l.Items) > pageSize {
		l.Items, l.Pager.Next = l.Items[:pageSize], v.withQuery(offsetParam, strconv.Itoa(offset+pageSize))
	}
	return l, err
}
