package command

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Local is what a client adds to the table's commands.
type Local struct {
	Commands []Topic // listed in help; the client runs them itself
	Flags    []Topic // each takes a value, and may stand on any command
}

// Topic is one line of help.
type Topic struct {
	Name    string `json:"name"`
	Args    string `json:"args"`
	Summary string `json:"summary"`
}

// Parse reads a command line without running anything or reading standard input.
func (t *Table[C, N]) Parse(argv []string, local Local) (*Request, error) {
	if err := refusePrivateKey(argv...); err != nil {
		return nil, err
	}
	g := t.grammar
	words, asked := scan(argv, nil, local)
	if len(words) > 0 && words[0] == "help" {
		return g.help(words[1:], asked.json, local)
	}
	if sig, ok := g.find(argv, local); ok {
		if _, asked := scan(argv, sig.Params, local); asked.help {
			return g.help(strings.Fields(sig.Name), asked.json, local)
		}
		request, err := sig.parse(argv, local)
		return request, sig.withUsage(err)
	}
	if len(words) == 2 && words[1] == "help" {
		return g.help(words[:1], asked.json, local)
	}
	if len(words) == 0 && asked.stray != "" && !asked.help {
		return nil, fault.New(fault.Usage, "unknown flag%s", mention(asked.stray)).Hint(listHint)
	}
	if len(words) == 0 || asked.help {
		return g.help(words, asked.json, local)
	}
	return nil, g.with(local).unknown(words)
}

// grammar is the part of a table that parsing and help need.
type grammar []Signature

// find returns the command with the longest name that argv begins with. Each candidate reads argv
// in its own way, because only its flags tell a flag's value from a word of the name.
func (g grammar) find(argv []string, local Local) (found Signature, ok bool) {
	for _, sig := range g {
		name := strings.Fields(sig.Name)
		if len(sig.Name) <= len(found.Name) || !slices.Contains(argv, name[0]) {
			continue
		}
		if words, _ := scan(argv, sig.Params, local); hasPrefix(words, name) {
			found, ok = sig, true
		}
	}
	return found, ok
}

func hasPrefix(words, prefix []string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}

type commonFlags struct {
	help, json bool
	stray      string // the first flag that the command does not have
}

// scan returns the words before "--" that are neither flags nor their values.
func scan(argv []string, params []Param, local Local) (words []string, asked commonFlags) {
	for i := 0; i < len(argv) && argv[i] != "--"; i++ {
		flag, _, hasValue := strings.Cut(argv[i], "=")
		own := slices.IndexFunc(params, func(p Param) bool { return p.Source == Flag && p.label() == flag })
		switch {
		case !looksLikeFlag(argv[i]):
			words = append(words, argv[i])
		case flag == "--help" || flag == "-h":
			asked.help = true
		case flag == "--json":
			asked.json = true
		case own >= 0 && params[own].isSwitch():
		case own >= 0 || slices.ContainsFunc(local.Flags, func(f Topic) bool { return "--"+f.Name == flag }):
			if !hasValue {
				i++
			}
		case asked.stray == "":
			asked.stray = flag
		}
	}
	return words, asked
}

func looksLikeFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// parse reads a command line that is known to name this command.
func (s Signature) parse(argv []string, local Local) (*Request, error) {
	if _, asked := scan(argv, s.Params, local); asked.stray != "" {
		return nil, s.unknownFlag(asked.stray)
	}
	r := &Request{Local: map[string]string{}, sig: s}
	flags := pflag.NewFlagSet(s.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&r.JSON, "json", false, "")
	own := map[string]Param{}
	for _, p := range s.params(Flag) {
		own[p.Name] = p
		if flags.String(p.Name, "", ""); p.isSwitch() {
			flags.Lookup(p.Name).NoOptDefVal = "true"
		}
	}
	for _, f := range local.Flags {
		if flags.Lookup(f.Name) == nil {
			flags.String(f.Name, "", "")
		}
	}

	var marks []mark
	err := flags.ParseAll(argv, func(f *pflag.Flag, word string) error {
		m := mark{at: flags.NArg(), value: -1}
		if p, ok := own[f.Name]; ok {
			m.value = len(r.values)
			r.values = append(r.values, value{p, word})
		} else if f.Name != "json" {
			r.Local[f.Name] = word
		} else if err := f.Value.Set(word); err != nil {
			return err
		}
		marks = append(marks, m)
		return nil
	})
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return nil, fault.New(fault.Usage, "--%s needs a value", bare.GetFlag().Name)
	} else if err != nil {
		return nil, fault.New(fault.Usage, "--json takes no value")
	}

	words, dash := flags.Args(), flags.ArgsLenAtDash()
	if dash < 0 {
		dash = len(words)
	}
	for _, p := range s.params(Rest) {
		for _, word := range words[dash:] {
			r.values = append(r.values, value{p, word})
		}
		words = words[:dash]
	}
	if err := r.place(r.feedFlags(words, append(marks, mark{at: dash}))); err != nil {
		return nil, err
	}
	return r, r.check()
}

// A mark records that a flag stood after so many words, and which of the request's values it gave.
type mark struct{ at, value int }

// feedFlags gives surplus words to the flags that take them, and returns the positional words.
// The last mark only ends the words of the one before.
func (r *Request) feedFlags(words []string, marks []mark) (positional []string) {
	next := len(strings.Fields(r.sig.Name))
	surplus := len(words) - next - len(r.sig.params(Positional))
	for i, m := range marks[:len(marks)-1] {
		if surplus <= 0 || m.at < next || m.value < 0 || !r.values[m.value].param.Words {
			continue
		}
		end := min(marks[i+1].at, m.at+surplus)
		v := &r.values[m.value]
		v.word = strings.Join(append([]string{v.word}, words[m.at:end]...), " ")
		positional = append(positional, words[next:m.at]...)
		surplus, next = surplus-(end-m.at), end
	}
	return append(positional, words[next:]...)
}

// place gives the positional words to their parameters.
func (r *Request) place(words []string) error {
	slots := r.sig.params(Positional)
	for i, p := range slots {
		n := min(1, len(words))
		if p.isList() || p.Words {
			n = max(n, len(words)-len(slots[i+1:]))
		}
		taken := words[:n]
		if n > 1 && !p.isList() {
			taken = []string{strings.Join(taken, " ")}
		}
		for _, word := range taken {
			r.values = append(r.values, value{p, word})
		}
		words = words[n:]
	}
	if len(words) == 0 {
		return nil
	}
	if rest := r.sig.params(Rest); len(rest) > 0 {
		return fault.New(fault.Usage, "too many arguments: %s goes after --", rest[0].Name)
	}
	return fault.New(fault.Usage, "too many arguments: %s takes %d, and got %d more", r.sig.Name, len(slots), len(words))
}

// check finds the mistakes that show without reading standard input.
func (r *Request) check() error {
	readers := len(r.sig.params(Stdin))
	given := map[string]bool{}
	for _, v := range r.values {
		p := v.param
		if given[p.Key] && !p.isList() && !p.isSwitch() {
			return fault.New(fault.Usage, "%s is given twice", p.label())
		}
		given[p.Key] = true
		if v.readsStdin() {
			readers++
		} else if err := p.set(reflect.New(p.Type).Elem(), v.word); err != nil {
			return err
		}
	}
	if readers > 1 {
		return fault.New(fault.Usage, "standard input can give only one value")
	}
	for _, p := range r.sig.Params {
		if p.Required && !given[p.Key] && p.Source != Stdin {
			return fault.New(fault.Usage, "%s needs %s", r.sig.Name, p.synopsis())
		}
	}
	return nil
}

func (s Signature) params(source Source) []Param {
	return slices.DeleteFunc(slices.Clone(s.Params), func(p Param) bool { return p.Source != source })
}
