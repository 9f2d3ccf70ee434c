package secret

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/scrub"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

const masked = "[secret]"

// Holder has the secrets of one open repository. The zero Holder has none. It is safe for concurrent use.
type Holder struct {
	mu      sync.Mutex
	current List
	audit   func(ctx context.Context, detail string) error
	loans   map[*List]bool // to whether the secrets have been replaced since
	values  *scrub.Set
	lines   *scrub.Set // the values, and each line of those that have several
}

// Replace gives the Holder the repository's secrets, and the way to log each use of them.
func (h *Holder) Replace(all List, audit func(ctx context.Context, detail string) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current, h.audit = all, audit
	for loan := range h.loans {
		h.loans[loan] = true
	}
	h.gatherValues()
}

// List returns the secrets as they are now. The caller must not change it.
func (h *Holder) List() List {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current
}

// Mask hides the values in a text. Output is masked line by line, so it also hides each line of a value.
func (h *Holder) Mask(text string) string {
	h.mu.Lock()
	lines := h.lines
	h.mu.Unlock()
	return lines.Replace(text, masked)
}

// MaskUnfinished is [Holder.Mask] for a text that is still being written. It leaves off a tail that could begin a value.
func (h *Holder) MaskUnfinished(text string) string {
	var out strings.Builder
	h.mu.Lock()
	scrubber := scrub.Writer{To: &out, Set: h.lines, Mask: masked}
	h.mu.Unlock()
	_, _ = scrubber.Write([]byte(text)) // a Builder does not fail
	return out.String()
}

// Values are what must not enter the repository.
func (h *Holder) Values() *scrub.Set {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.values
}

// Stands reports whether a secret has been neither removed nor set again.
func (h *Holder) Stands(s Secret) bool {
	return slices.ContainsFunc(h.List(), func(now Secret) bool { return now.Revision == s.Revision })
}

// Lend logs that some work gets the secrets of these uses. Their values stay masked and refused until release
// is called, even if they are removed meanwhile.
func (h *Holder) Lend(ctx context.Context, to string, uses ...Use) (lent List, release func(), err error) {
	h.mu.Lock()
	loan, audit := h.current.For(uses...), h.audit
	if h.loans == nil {
		h.loans = map[*List]bool{}
	}
	h.loans[&loan] = false
	h.mu.Unlock()
	release = func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		replaced := h.loans[&loan]
		if delete(h.loans, &loan); replaced {
			h.gatherValues()
		}
	}
	if i := slices.IndexFunc(loan, func(s Secret) bool { return s.Fault != nil }); i >= 0 {
		err = loan[i].Fault
	} else if len(loan) > 0 {
		err = audit(ctx, strings.Join(loan.Names(), ", ")+" for "+to)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return loan, release, nil
}

// gatherValues needs the lock.
func (h *Holder) gatherValues() {
	all := slices.Clone(h.current)
	for loan := range h.loans {
		all = append(all, *loan...)
	}
	var values, lines []string
	for _, s := range all {
		if values = append(values, s.Value); len(s.Hosts) > 0 {
			values = append(values, egress.Password(s.Value))
		}
		for _, line := range strings.FieldsFunc(s.Value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	h.values, h.lines = scrub.New(values...), scrub.New(append(lines, values...)...)
}
