package object

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

// Commit is a parsed commit. Its text is UTF-8 if it declares an encoding, and otherwise the bytes that its author wrote.
type Commit struct {
	Tree      ID
	Parents   []ID
	Author    Person
	Committer Person
	Message   string
}

// FirstParent is zero for a root.
func (c Commit) FirstParent() ID {
	if len(c.Parents) == 0 {
		return ID{}
	}
	return c.Parents[0]
}

// Person is the author or committer of a commit.
type Person struct {
	Name, Email string
	When        time.Time
}

// ReadCommit reads and parses a commit.
func ReadCommit(src Source, id ID) (Commit, error) {
	data, err := ReadAs(src, id, KindCommit)
	if err != nil {
		return Commit{}, err
	}
	return ParseCommit(id, data)
}

// ParseCommit parses a commit. Real histories hold odd authors and dates, so only the links must be sound.
func ParseCommit(id ID, data []byte) (Commit, error) {
	tree, parents, err := CommitLinks(id, data)
	if err != nil {
		return Commit{}, err
	}
	headers, message, _ := strings.Cut(decodeDeclared(string(data)), "\n\n")
	c := Commit{Tree: tree, Parents: parents, Message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "author":
			c.Author = parsePerson(value)
		case "committer":
			c.Committer = parsePerson(value)
		}
	}
	return c, nil
}

// decodeDeclared turns a commit into UTF-8 from the encoding in its header. Like `git log`, it leaves alone one that it cannot.
func decodeDeclared(commit string) string {
	headers, _, _ := strings.Cut(commit, "\n\n")
	_, rest, declared := strings.Cut(headers, "\nencoding ")
	if !declared {
		return commit
	}
	name, _, _ := strings.Cut(rest, "\n")
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return commit
	}
	// The headers are ASCII, which an encoding such as UTF-16 would garble.
	decoded, err := encoding.NewDecoder().String(commit)
	if err != nil || strings.ContainsRune(decoded, utf8.RuneError) || !strings.HasPrefix(decoded, "tree ") {
		return commit
	}
	return decoded
}

// CommitLinks parses only what a commit points to. As in git, a parent counts only right after the tree.
func CommitLinks(id ID, data []byte) (tree ID, parents []ID, err error) {
	tree, data, ok := cutLink(data, "tree ")
	if !ok {
		return ID{}, nil, &MalformedError{id, "the commit names no tree"}
	}
	for bytes.HasPrefix(data, []byte("parent ")) {
		var parent ID
		if parent, data, ok = cutLink(data, "parent "); !ok {
			return ID{}, nil, &MalformedError{id, "the commit has a broken parent line"}
		}
		parents = append(parents, parent)
	}
	return tree, parents, nil
}

func cutLink(data []byte, key string) (id ID, rest []byte, ok bool) {
	line, rest, ended := bytes.Cut(data, []byte("\n"))
	digits, keyed := bytes.CutPrefix(line, []byte(key))
	ok = ended && keyed && id.UnmarshalText(digits) == nil && !id.IsZero()
	return id, rest, ok
}

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return strings.TrimSpace(subject)
}

// Encode writes a new, unsigned commit. It leaves out the bytes that `git fsck` would reject.
func (c Commit) Encode() []byte {
	out := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		out = fmt.Appendf(out, "parent %s\n", parent)
	}
	return fmt.Appendf(out, "author %s\ncommitter %s\n\n%s", c.Author.encode(), c.Committer.encode(), strings.ReplaceAll(c.Message, "\x00", ""))
}

var personDelimiters = strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "")

func (p Person) encode() string {
	return fmt.Sprintf("%s <%s> %d %s",
		personDelimiters.Replace(p.Name), personDelimiters.Replace(p.Email), p.When.Unix(), p.When.Format("-0700"))
}

func parsePerson(line string) Person {
	name, rest, _ := strings.Cut(line, "<")
	email, date, _ := strings.Cut(rest, ">")
	var seconds int64
	var zone int
	_, _ = fmt.Sscanf(date, "%d %d", &seconds, &zone) // a broken date reads as 1970, as in git
	offset := (zone/100*60 + zone%100) * 60
	return Person{strings.TrimSpace(name), email, time.Unix(seconds, 0).In(time.FixedZone("", offset))}
}

// TagTarget parses what an annotated tag points to.
func TagTarget(id ID, data []byte) (ID, Kind, error) {
	target, rest, ok := cutLink(data, "object ")
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	name, typed := bytes.CutPrefix(line, []byte("type "))
	kind, known := ParseKind(string(name))
	if !ok || !typed || !known {
		return ID{}, 0, &MalformedError{id, "the tag names no object"}
	}
	return target, kind, nil
}

// Created is when a tag or a commit says that it was made, in Unix time. It is 0 for any other object.
func Created(src Source, id ID) (int64, error) {
	kind, _, err := src.Stat(id)
	if err != nil || (kind != KindTag && kind != KindCommit) {
		return 0, err
	}
	data, err := ReadAs(src, id, kind)
	header, _, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.Lines(header) {
		if key, who, _ := strings.Cut(line, " "); key == "tagger" || key == "committer" {
			return parsePerson(who).When.Unix(), err
		}
	}
	return 0, err
}

const maxTagNesting = 32

// Peel follows annotated tags to the object that they name. It also returns the tags on the way.
func Peel(src Source, id ID) (target ID, kind Kind, tags []ID, err error) {
	for len(tags) <= maxTagNesting {
		if kind, _, err = src.Stat(id); err != nil || kind != KindTag {
			return id, kind, tags, err
		}
		tags = append(tags, id)
		data, err := ReadAs(src, id, KindTag)
		if err == nil {
			id, _, err = TagTarget(id, data)
		}
		if err != nil {
			return ID{}, 0, nil, err
		}
	}
	return ID{}, 0, nil, &MalformedError{tags[0], fmt.Sprintf("tags are nested more than %d deep", maxTagNesting)}
}
