package triggers

import (
	"context"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

// Draft is a trigger as someone has asked for it, with the keys of the file.
type Draft struct {
	Name     string        `yaml:"name"`
	On       []string      `yaml:"on,flow"`
	Branches []string      `yaml:"branches,flow,omitempty"`
	Tags     []string      `yaml:"tags,flow,omitempty"`
	Cron     string        `yaml:"cron,omitempty"`
	As       string        `yaml:"as"`
	Wake     string        `yaml:"wake,omitempty"`
	Harness  string        `yaml:"harness,omitempty"`
	Model    string        `yaml:"model,omitempty"`
	Budget   int           `yaml:"budget,omitempty"`
	Timeout  time.Duration `yaml:"timeout,omitempty"`
	Run      Script        `yaml:"run,omitempty"`
	Prompt   Script        `yaml:"prompt,omitempty"`
}

// Script is free text. It is written as a block, in which no character has a meaning to YAML.
type Script string

// MarshalYAML is called by the encoder, which indents the block.
func (s Script) MarshalYAML() ([]byte, error) {
	return []byte("|\n  " + strings.ReplaceAll(s.clean(), "\n", "\n  ") + "\n"), nil
}

func (s Script) clean() string { return strings.TrimSpace(strings.ReplaceAll(string(s), "\r\n", "\n")) }

// Editor proposes changes to the file, for someone who has no clone.
type Editor struct{ Places *places.Store }

// Add opens a Place that adds a trigger to the trunk's file.
func (e Editor) Add(ctx context.Context, by identity.Principal, draft Draft) (places.Place, error) {
	entry, t, err := draft.encode()
	if err != nil {
		return places.Place{}, err
	}
	if _, err := e.Places.Directory.Writer(ctx, t.As); err != nil {
		return places.Place{}, err
	}
	return e.propose(ctx, by, "add-trigger-"+t.Name, "Add the trigger "+t.Name, func(file *document) error { return file.add(entry, t) })
}

// Remove opens a Place that takes a trigger out of the trunk's file.
func (e Editor) Remove(ctx context.Context, by identity.Principal, name string) (places.Place, error) {
	name = strings.ToLower(name)
	return e.propose(ctx, by, "remove-trigger-"+name, "Remove the trigger "+name, func(file *document) error { return file.remove(name) })
}

func (e Editor) propose(ctx context.Context, by identity.Principal, name, title string, edit func(*document) error) (places.Place, error) {
	return e.Places.Propose(ctx, by, places.Proposal{Name: name, Title: title, Path: Path, Edit: func(trunk object.ID) ([]byte, error) {
		node, err := File.Find(e.Places.Repo, trunk)
		if err != nil {
			return nil, err
		}
		saved, mistakes, err := File.Read(e.Places.Repo, node)
		if err != nil {
			return nil, err
		}
		if mistakes != nil {
			return nil, errMistakes(mistakes)
		}
		return editFile(saved, edit)
	}})
}

// encode returns the draft as an item of the file's list, and the trigger that this reads as.
func (d Draft) encode() (entry string, _ Trigger, err error) {
	d.Run, d.Prompt = Script(d.Run.clean()), Script(d.Prompt.clean())
	encoded, err := yaml.Marshal([]Draft{d})
	if err != nil {
		return "", Trigger{}, err
	}
	entry = strings.Replace(string(encoded), `"on":`, "on:", 1) // the encoder takes it for a boolean, and Bailey does not
	read, mistakes := parse([]byte("triggers:\n" + entry))
	if mistakes != nil {
		return "", Trigger{}, fault.New(fault.Invalid, "%s", mistakes[0].Message).Hint("correct that, and add the trigger again")
	}
	return entry, read[0], nil
}
