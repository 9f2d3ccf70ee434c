// Package view turns the forge's records into the outputs that package api declares, and prints them.
// It holds only what more than one feature shows.
package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Hash is empty for no object.
func Hash(id object.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}

// NoteIf is the note if the condition holds, and otherwise empty.
func NoteIf(holds bool, note string) string {
	if holds {
		return note
	}
	return ""
}

// PrintQuoted marks each line of a user's text, so that none can pass for the forge's own.
func PrintQuoted(w *command.Printer, text string) {
	w.Block("  | " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  | "))
}

// Table prints a list with a row for each item.
func Table[T any](header string, row func(T) []string) func(*command.Printer, []T) {
	return func(w *command.Printer, list []T) { w.Table(strings.Fields(header), ops.Each(list, row)) }
}

// Short abbreviates a hash.
func Short(hash string) string { return hash[:min(len(hash), 12)] }

// Time formats a time for plain output, and is empty for the zero time.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04Z")
}

// DescribeUpdate says in a few words how a ref moved.
func DescribeUpdate(u refs.Update) string {
	name := strings.TrimPrefix(u.Ref, refs.Heads)
	switch {
	case u.New.IsZero():
		return name + " deleted"
	case u.Old.IsZero():
		return name + " created at " + u.New.Short()
	}
	return name + " " + u.Old.Short() + ".." + u.New.Short()
}

// DescribeUpdates fits in a table's cell, and leaves out the forge's own refs.
func DescribeUpdates(updates []refs.Update) string {
	const most = 3
	var visible []string
	for _, u := range updates {
		if !strings.HasPrefix(u.Ref, refs.Hidden) {
			visible = append(visible, DescribeUpdate(u))
		}
	}
	if len(visible) > most {
		visible = append(visible[:most], fmt.Sprintf("and %d more", len(visible)-most))
	}
	return strings.Join(visible, ", ")
}
