package trace

import (
	"context"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// Contact is a person's name and address.
type Contact struct{ Name, Email string }

type contactKey struct {
	mailmap object.ID
	Contact
}

var contacts = memo.New[contactKey](1<<20, func(c Contact) int { return 2 * (len(c.Name) + len(c.Email)) })

// Mailmap returns what the trunk's .mailmap makes of each contact. It starts git only for those that are new to it.
func (t *Tracer) Mailmap(ctx context.Context, written []Contact) (map[Contact]Contact, error) {
	mailmap, err := t.trunkFile(".mailmap")
	if err != nil {
		return nil, err
	}
	mapped := map[Contact]Contact{}
	var asked []Contact
	var question strings.Builder
	for _, c := range written {
		if _, done := mapped[c]; done {
			continue
		}
		if known, ok := contacts.Peek(contactKey{mailmap, c}); ok {
			mapped[c] = known
		} else if mapped[c] = c; !mailmap.IsZero() && !strings.ContainsAny(c.Name+c.Email, "<>\n\x00") {
			asked = append(asked, c)
			fmt.Fprintf(&question, "%s <%s>\n", c.Name, c.Email)
		}
	}
	if len(asked) == 0 {
		return mapped, nil
	}
	c := gitexec.Command{Args: []string{"check-mailmap", "--stdin"}, Settings: []string{"mailmap.blob=" + mailmap.String()}, Stdin: strings.NewReader(question.String())}
	err = t.records(ctx, c, '\n', func(answer string) error {
		name, email, _ := strings.Cut(answer, "<")
		proper := Contact{strings.TrimSpace(name), strings.TrimSuffix(email, ">")}
		contacts.Put(contactKey{mailmap, asked[0]}, proper)
		mapped[asked[0]], asked = proper, asked[1:]
		return nil
	})
	return mapped, err
}
