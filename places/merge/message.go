package merge

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxSquashMessage bounds the messages that a squash joins.
const maxSquashMessage = 1 << 20

var (
	// endOfMessage is a line after which git looks for no trailers.
	endOfMessage = regexp.MustCompile(`(?m)^(---(\s|$)|# -+ >8 -+$)`)
	// closingTrailers are the trailers at the end of a message, each with its indented continuation.
	closingTrailers = regexp.MustCompile(`(\n[A-Za-z0-9-]+: .*(\n[ \t]+\S.*)*)+\z`)
	oneTrailer      = regexp.MustCompile(`(?m)^\S.*(\n[ \t].*)*`)
	creditLine      = regexp.MustCompile(`(?i)\n[a-z-]+-by: .*`)
)

// message is the message of a commit that the forge signs. Git reads trailers only in the last
// paragraph, so they are gathered apart from the text.
type message struct {
	paragraphs []string
	trailers   []string
	seen       map[string]bool // the trailers, in lower case
}

// add appends a text that a user wrote. Its first line is never a trailer.
func (m *message) add(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(text) // a commit drops NUL, so it must not hide a trailer
	text = strings.TrimSpace(change.ForgeTrailer.ReplaceAllString(text, ""))
	closing := closingTrailers.FindString(text)
	text = strings.TrimSuffix(text, closing)
	for _, credit := range creditLine.FindAllString(text, -1) { // such as one above a BREAKING CHANGE footer
		m.addTrailer(strings.TrimSpace(credit))
	}
	text = creditLine.ReplaceAllString(text, "")
	for _, trailer := range oneTrailer.FindAllString(closing, -1) {
		m.addTrailer(trailer)
	}
	m.paragraphs = append(m.paragraphs, endOfMessage.ReplaceAllString(strings.TrimSpace(text), " $0"))
}

func (m *message) addTrailer(trailer string) {
	if m.seen == nil {
		m.seen = map[string]bool{}
	}
	if key := strings.ToLower(trailer); !m.seen[key] {
		m.seen[key] = true
		m.trailers = append(m.trailers, trailer)
	}
}

func (m *message) String() string {
	return strings.Join(m.paragraphs, "\n\n") + "\n\n" + strings.Join(m.trailers, "\n") + "\n"
}

// addSquashed appends the Place's title and the whole message of each commit, and credits their authors.
func (m *message) addSquashed(src object.Source, p places.Place, commits []object.ID) error {
	var texts, credits []string
	size := 0
	for _, id := range commits {
		commit, err := object.ReadCommit(src, id)
		if err != nil {
			return err
		}
		text := strings.TrimSpace(commit.Message)
		if len(commit.Parents) > 1 && text == commit.Subject() {
			continue // "Merge branch 'main'" says nothing once the merge is gone
		}
		credit := "Co-authored-by: " + commit.Author.Name + " <" + commit.Author.Email + ">"
		if !utf8.ValidString(text) || !utf8.ValidString(credit) {
			return fault.New(fault.Conflict, "the message or author of commit %s is neither UTF-8 nor in an encoding that it declares and Bailey knows", id.Short()).
				Hint("write the squash's message with --message, or promote with --strategy merge")
		}
		if size += len(text) + len(credit); size > maxSquashMessage {
			return fault.New(fault.Limit, "the messages of the commits of %s are longer than the limit of %d MiB for a squash", p.Name, maxSquashMessage>>20).
				Hint("write the squash's message with --message, or promote with --strategy merge")
		}
		if text != "" {
			texts = append(texts, jailer.Mask(text)) // nothing scanned it, if it was imported
		}
		if commit.Author.Email != refs.Person(p.Owner, commit.Author.When).Email {
			credits = append(credits, jailer.Mask(credit))
		}
	}
	title := cmp.Or(strings.TrimLeft(p.Title, "-# "), p.Name)
	if len(texts) == 1 && (object.Commit{Message: texts[0]}).Subject() == title && !change.ForgeTrailer.MatchString(title) {
		m.add(texts[0])
	} else {
		m.paragraphs = append(m.paragraphs, title)
		for _, text := range texts {
			m.add("* " + text)
		}
	}
	for _, credit := range credits {
		m.addTrailer(credit)
	}
	return nil
}

// CheckMessage tidies a promoter's own message, or refuses it.
func CheckMessage(typed string) (string, error) {
	text, err := chain.Text("message", typed)
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(text) == "" && typed != "":
		return "", fault.New(fault.Invalid, "the message is blank").Hint("give its text, or leave --message out")
	case change.ForgeTrailer.MatchString(text):
		return "", fault.New(fault.Invalid, "a line of the message starts like one of the forge's own trailers, Bailey-NAME:").Hint("leave it out; the forge adds those itself")
	case jailer.Mask(text) != text:
		return "", fault.New(fault.Invalid, "the message seems to hold a credential").Hint("leave that out")
	}
	return text, nil
}
