package ops

import "github.com/bailey-forge/bailey/forge/api"

// Reach is how much of a list must be read to fill a page.
func Reach(page api.Page) int { return max(page.Offset+page.Limit, page.Limit) }

// PageOf is the part of a list that a page selects.
func PageOf[T any](list []T, page api.Page) []T {
	list = list[min(page.Offset, len(list)):]
	return list[:min(page.Limit, len(list))]
}

// Each converts every item of a list.
func Each[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
