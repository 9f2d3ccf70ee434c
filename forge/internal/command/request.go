package command

import (
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

// Limits on what a command line reads.
const (
	maxFile  = 64 << 10 // its content travels as one word of a command line
	maxValue = 1 << 20  // a value given as "-"
	maxStdin = 64 << 20 // a field tagged stdin
)

// Request is a well-formed command line.
type Request struct {
	Help  string            // when set, the whole answer: there is nothing to run
	JSON  bool              // --json was given
	Local map[string]string // the values of [Local.Flags], by name

	sig    Signature
	values []value
	piped  io.ReadCloser // a large file, which takes the place of standard input
}

// A value is one word given for a parameter.
type value struct {
	param Param
	word  string
}

func (v value) readsStdin() bool { return v.word == "-" && v.param.Source != Rest }

// Name is that of the request's operation.
func (r *Request) Name() string { return r.sig.Name }

// HoldsSecret reports whether the request gives a value that may be a credential.
func (r *Request) HoldsSecret() bool {
	return slices.ContainsFunc(r.values, func(v value) bool { return v.param.Secret })
}

// Words spells the request for another process to parse, without the local flags.
func (r *Request) Words() []string {
	words := strings.Fields(r.sig.Name)
	var flags, positional, rest []string
	if r.JSON {
		flags = append(flags, "--json")
	}
	for _, v := range r.values {
		switch v.param.Source {
		case Flag:
			flags = append(flags, v.param.label()+"="+v.word)
		case Rest:
			rest = append(rest, v.word)
		default:
			positional = append(positional, v.word)
		}
	}
	if slices.ContainsFunc(positional, looksLikeFlag) {
		positional, rest = nil, append(positional, rest...)
	}
	if len(rest) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(words, positional, flags, rest)
}

// ReadFiles replaces each value of a parameter tagged file by the content that open finds under
// that name. open returns nil, nil for a value that is not a path. Only a client may call this:
// on a forge, it would read the forge's files for the caller.
func (r *Request) ReadFiles(open func(label, name string) (io.ReadCloser, error)) error {
	for i, v := range r.values {
		if !v.param.File || v.readsStdin() {
			continue
		}
		file, err := open(v.param.label(), v.word)
		if err != nil {
			return err
		}
		if file == nil {
			continue
		}
		if v.param.Large {
			r.values[i].word, r.piped = "-", file
			continue
		}
		what := "the file given for " + v.param.label()
		_, content, err := readText(file, maxFile, what)
		file.Close()
		if err != nil {
			return err
		}
		if content = dropNewline(content); content == "" || content == "-" || strings.Contains(content, "\x00") {
			return fault.New(fault.Invalid, "%s is empty or is not text", what).Hint("check that it is the right file")
		}
		r.values[i].word = content
	}
	return nil
}

// ReadStdin returns as much of in as the request wants, checked, to be sent along with its words.
// When it wants none, in is left untouched.
func (r *Request) ReadStdin(in io.Reader) ([]byte, error) {
	raw, _, err := r.readStdin(in)
	return raw, err
}

func (r *Request) readStdin(in io.Reader) (raw []byte, decoded string, err error) {
	if r.piped != nil {
		defer r.piped.Close()
		in = r.piped
	}
	switch {
	case in == nil:
		return nil, "", nil
	case slices.ContainsFunc(r.values, func(v value) bool { return v.param.Large && v.readsStdin() }):
		return readLimited(in, maxStdin, "the file")
	case len(r.sig.params(Stdin)) > 0:
		return readText(in, maxStdin, "standard input")
	case slices.ContainsFunc(r.values, value.readsStdin):
		return readText(in, maxValue, "standard input")
	}
	return nil, "", nil
}

// input builds the operation's input, reading standard input if the request wants it.
func (r *Request) input(stdin io.Reader) (any, error) {
	_, piped, err := r.readStdin(stdin)
	if err != nil {
		return nil, err
	}
	input := reflect.New(r.sig.Input)
	for _, p := range r.sig.params(Stdin) {
		input.Elem().FieldByIndex(p.index).SetString(dropNewline(piped))
	}
	for _, v := range r.values {
		if v.readsStdin() {
			v.word = dropNewline(piped)
		}
		if err := v.param.set(input.Elem().FieldByIndex(v.param.index), v.word); err != nil {
			return nil, r.sig.withUsage(err)
		}
	}
	return input.Interface(), nil
}

func readText(from io.Reader, limit int64, what string) (raw []byte, decoded string, err error) {
	if raw, decoded, err = readLimited(from, limit, what); err != nil {
		return nil, "", err
	}
	return raw, decoded, refusePrivateKey(decoded)
}

func readLimited(from io.Reader, limit int64, what string) (raw []byte, decoded string, err error) {
	switch raw, err = io.ReadAll(io.LimitReader(from, limit+1)); {
	case err != nil && fault.KindOf(err) == fault.Internal:
		return nil, "", fault.New(fault.Invalid, "cannot read %s: %v", what, err).Hint("check where it comes from, and try again")
	case err != nil:
		return nil, "", err
	case int64(len(raw)) > limit:
		return nil, "", fault.New(fault.Limit, "%s is larger than %s", what, humanize.IBytes(uint64(limit))).
			Hint("check that it is the right input, or send less at a time")
	}
	if decoded, err = text.Decode(raw); err != nil {
		return nil, "", fault.New(fault.Invalid, "%s is not text: %v", what, err).Hint("save it as UTF-8")
	}
	return raw, decoded, nil
}

func dropNewline(s string) string {
	if line, ok := strings.CutSuffix(s, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return s
}
