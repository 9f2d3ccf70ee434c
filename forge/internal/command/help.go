package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/agnivade/levenshtein"

	"github.com/bailey-forge/bailey/internal/fault"
)

const listHint = "`bailey help` lists the commands"

// with adds a client's own commands, for help and suggestions.
func (g grammar) with(local Local) grammar {
	var all grammar
	for _, c := range local.Commands {
		all = append(all, Signature{Name: c.Name, Summary: c.Summary, localArgs: c.Args})
	}
	return append(all, g...)
}

// under returns the commands whose names begin with words.
func (g grammar) under(words []string) grammar {
	return slices.DeleteFunc(slices.Clone(g), func(s Signature) bool { return !hasPrefix(strings.Fields(s.Name), words) })
}

// help describes everything, a group or one command.
func (g grammar) help(words []string, asJSON bool, local Local) (*Request, error) {
	all := g.with(local)
	shown := all.under(words)
	if sig, ok := all.find(words, Local{}); ok && len(shown) == 0 {
		shown = grammar{sig}
	}
	if len(shown) == 0 {
		return nil, all.unknown(words)
	}
	var page strings.Builder
	if asJSON {
		var topics []Topic
		for _, s := range shown {
			topics = append(topics, Topic{s.Name, s.args(), s.Summary})
		}
		err := WriteJSON(&page, topics)
		return &Request{Help: page.String()}, err
	}
	w := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	single := len(shown) == 1 && len(words) >= len(strings.Fields(shown[0].Name))
	if single {
		shown[0].describe(w)
	} else {
		fmt.Fprint(w, "Usage: bailey COMMAND [ARGUMENTS] [FLAGS]\n\nCommands:\n")
		for _, s := range shown {
			fmt.Fprintf(w, "  %s\t%s\n", s.Name, s.Summary)
		}
	}
	if _, inTable := g.find(words, Local{}); inTable || !single {
		fmt.Fprint(w, "\nCommon flags:\n  --json\tprint the result as JSON\n  --help\tdescribe a command\n")
		for _, f := range local.Flags {
			fmt.Fprintf(w, "  --%s %s\t%s\n", f.Name, f.Args, f.Summary)
		}
		fmt.Fprint(w, "\nFlags may stand anywhere before --. A value of - is read from standard input.\n")
	}
	err := w.Flush()
	return &Request{Help: page.String()}, err
}

func (s Signature) describe(w *tabwriter.Writer) {
	fmt.Fprintf(w, "Usage: %s\n\n%s\n", s.usage(), s.Summary)
	if s.Details != "" {
		fmt.Fprintf(w, "\n%s\n", strings.TrimSpace(s.Details))
	}
	if len(s.Params) > 0 {
		fmt.Fprint(w, "\nArguments:\n")
	}
	for _, p := range s.Params {
		fmt.Fprintf(w, "  %s\t%s\n", p.synopsis(), p.description())
	}
}

func (p Param) description() string {
	var notes []string
	if p.Enum != nil {
		notes = append(notes, "one of "+strings.Join(p.Enum, ", "))
	}
	if p.Default != "" {
		notes = append(notes, "default "+p.Default)
	}
	if p.isList() && p.Source == Flag {
		notes = append(notes, "repeatable")
	}
	help := p.Help
	if notes != nil {
		help += " (" + strings.Join(notes, "; ") + ")"
	}
	return strings.TrimSpace(help)
}

func (s Signature) usage() string { return strings.TrimSpace("bailey " + s.Name + " " + s.args()) }

func (s Signature) args() string {
	parts := strings.Fields(s.localArgs)
	for _, source := range []Source{Positional, Flag, Rest, Stdin} {
		for _, p := range s.params(source) {
			if p.Required || source == Stdin {
				parts = append(parts, p.synopsis())
			} else {
				parts = append(parts, "["+p.synopsis()+"]")
			}
		}
	}
	return strings.Join(parts, " ")
}

func (p Param) synopsis() string {
	switch {
	case p.Source == Stdin:
		return "< " + strings.ToUpper(p.Key)
	case p.Source == Rest:
		return "-- " + p.Name + "..."
	case p.Source == Flag && !p.isSwitch():
		return p.label() + " " + p.Placeholder
	case p.isList():
		return p.Name + "..."
	}
	return p.label()
}

// withUsage makes the command's usage the next step of a usage error that has none.
func (s Signature) withUsage(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind == fault.Usage && refusal.Next == "" {
		return refusal.Hint("usage: %s", s.usage())
	}
	return err
}

func (s Signature) unknownFlag(flag string) error {
	err := fault.New(fault.Usage, "unknown flag%s for %s", mention(flag), s.Name)
	known := []string{"--json", "--help"}
	for _, p := range s.params(Flag) {
		known = append(known, p.label())
	}
	if near := nearest(flag, known); near != "" {
		return err.Hint("did you mean %s? Usage: %s", near, s.usage())
	}
	return err.Hint("text that begins with a dash goes after --. Usage: %s", s.usage())
}

// unknown explains that words name no command.
func (g grammar) unknown(words []string) error {
	var names, verbs []string
	for _, s := range g {
		names = append(names, s.Name)
		if verb, ok := strings.CutPrefix(s.Name, words[0]+" "); ok {
			verbs = append(verbs, verb)
		}
	}
	pair := strings.Join(words[:min(2, len(words))], " ")
	if verbs != nil {
		choices := fmt.Sprintf("after %s comes one of: %s", words[0], strings.Join(verbs, ", "))
		if len(words) == 1 {
			return fault.New(fault.Usage, "%s is a group of commands", words[0]).Hint("%s", choices)
		}
		if near := nearest(words[1], verbs); near != "" {
			choices = fmt.Sprintf("did you mean `%s %s`? Otherwise, %s", words[0], near, choices)
		}
		return fault.New(fault.Usage, "unknown command%s", mention(pair)).Hint("%s", choices)
	}
	err := fault.New(fault.Usage, "unknown command%s", mention(words[0]))
	near := nearest(pair, names)
	if near == "" {
		for i, name := range names {
			names[i], _, _ = strings.Cut(name, " ")
		}
		near = nearest(words[0], append(names, "help"))
	}
	if near == "" {
		return err.Hint(listHint)
	}
	return err.Hint("did you mean `%s`? %s", near, listHint)
}

// nearest returns the candidate that typed is a slip of the fingers away from, if there is one.
func nearest(typed string, candidates []string) (near string) {
	if len(typed) > 64 {
		return ""
	}
	best := min(3, len(strings.TrimLeft(typed, "-")))
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(strings.ToLower(typed), candidate); d < best {
			near, best = candidate, d
		}
	}
	return near
}
