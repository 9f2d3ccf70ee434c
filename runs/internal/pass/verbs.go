package pass

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/spf13/pflag"
)

const maxRetries = 100

// Verb is a command that works only inside a run.
type Verb struct{ Name, Args, Summary string }

// Verbs lists them, for help.
func Verbs() []Verb {
	return []Verb{
		{"step", "[--retries N] NAME -- COMMAND...", "In a run: execute a command once, and replay it from then on"},
		{"sleep", "DURATION", "In a run: sleep, with no process, for a time such as 90s or 2d"},
		{"wait", "EVENT [--timeout 1d]", "In a run: sleep until `run send` sends an event, and print its data"},
		{askVerb, "QUESTION [--timeout 1d]", "In a run: put a question in the inbox, sleep until a person answers, and print the answer"},
	}
}

// Help is a Verb's answer to --help.
func (v Verb) Help() string {
	return "Usage: bailey " + v.Name + " " + v.Args + "\n\n" + v.Summary + ".\n"
}

// stepRequest is a well-formed step, sleep or wait.
type stepRequest struct {
	help    string // when set, the whole answer
	kind    journal.StepKind
	name    string
	command []string // of a step; a sleep's length, or a wait's question
	retries int
	length  time.Duration // of a sleep, or of a wait at most
}

func parseStep(words []string, parseDuration func(string) (time.Duration, error)) (r stepRequest, err error) {
	var verb Verb
	for _, v := range Verbs() {
		if v.Name == words[0] {
			verb = v
		}
	}
	wrong := func(format string, args ...any) error {
		return fault.New(fault.Usage, format, args...).Hint("usage: bailey %s %s", verb.Name, verb.Args)
	}
	flags := pflag.NewFlagSet(verb.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Bool("json", false, "")
	var length string
	switch r.kind = journal.StepKind(verb.Name); r.kind {
	case journal.StepCommand:
		flags.IntVar(&r.retries, "retries", 0, "")
	case journal.StepWait, askVerb:
		r.kind = journal.StepWait
		flags.StringVar(&length, "timeout", "", "")
	}
	if err := flags.Parse(words[1:]); errors.Is(err, pflag.ErrHelp) {
		return stepRequest{help: verb.Help()}, nil
	} else if err != nil {
		return stepRequest{}, wrong("%v", err)
	}
	args := flags.Args()
	if r.kind == journal.StepCommand {
		if flags.ArgsLenAtDash() != 1 || len(args) < 2 || args[1] == "" {
			return stepRequest{}, wrong("a step needs one name, then --, then a command")
		}
		args, r.command = args[:1], args[1:]
	}
	if verb.Name == askVerb {
		question, err := cleanQuestion(strings.Join(args, " "))
		if err != nil {
			return stepRequest{}, err
		}
		args, r.command = []string{journal.AnswerEvent}, []string{question}
	}
	if len(args) != 1 {
		return stepRequest{}, wrong("%s takes one argument", verb.Name)
	}
	if r.retries < 0 || r.retries > maxRetries {
		return stepRequest{}, wrong("--retries must be from 0 to %d", maxRetries)
	}
	if r.name = args[0]; r.kind == journal.StepSleep {
		r.name, r.command, length = verb.Name, args, args[0]
	}
	if r.kind == journal.StepSleep || flags.Changed("timeout") {
		if r.length, err = parseDuration(length); err != nil {
			return stepRequest{}, wrong("%v", err)
		}
	}
	if r.kind == journal.StepWait {
		return r, journal.CheckName("an event", r.name)
	}
	return r, journal.CheckName("a step", r.name)
}

// shellLine writes a command for people to read, cut to a length.
func shellLine(words []string, limit int) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsAny(word, " \t\n'\"$;&|<>*") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return output.Cut(strings.Join(quoted, " "), limit)
}
