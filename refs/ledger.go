package refs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

const ledgerVersion = 1

// kindCreate is the kind of a ledger's first entry. Other packages name their own kinds.
const kindCreate = "create"

// Update moves one ref. A zero Old creates it, and a zero New deletes it.
type Update struct {
	Ref string    `json:"ref"`
	Old object.ID `json:"old"`
	New object.ID `json:"new"`
}

// Actor is who did something, as the forge knew them at that moment.
type Actor struct {
	Name  string `json:"name"`
	Agent bool   `json:"agent,omitempty"`
	Owner string `json:"owner,omitempty"`
	Key   string `json:"key,omitempty"` // the fingerprint of the SSH key that they signed in with
	Run   string `json:"run,omitempty"` // the run that acted for them
}

// Human reports whether a person acted, rather than an agent or anybody's run.
func (a Actor) Human() bool { return !a.Agent && a.Run == "" }

// Entry is one transaction as the ledger records it. It holds names and hashes, never content.
type Entry struct {
	ID      object.ID `json:"-"`
	Version int       `json:"version"`
	Repo    object.ID `json:"repo,omitzero"` // the first entry's ID, so an entry cannot move to another repository
	Seq     int       `json:"seq"`
	Parent  object.ID `json:"parent,omitzero"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Actor   Actor     `json:"actor"`
	Push    string    `json:"push,omitempty"`
	Policy  object.ID `json:"policy,omitzero"`
	Verdict string    `json:"verdict"`
	Trunk   string    `json:"trunk,omitempty"`
	Updates []Update  `json:"updates"`
	Name    string    `json:"name,omitempty"`  // first entry only
	Nonce   string    `json:"nonce,omitempty"` // first entry only: no two repositories share an ID

	Federation *Federation `json:"federation,omitempty"`
	Handover   *Handover   `json:"handover,omitempty"`
	Home       *Home       `json:"home,omitempty"`   // in an outbox only
	Synced     *Synced     `json:"synced,omitempty"` // likewise
}

func (e Entry) repoID() object.ID {
	if e.Repo.IsZero() {
		return e.ID
	}
	return e.Repo
}

// EntriesAfter lists the entries after number seq, from the snapshot's own backwards.
// On a follower they are the outbox's, which has an entry for each change of its refs.
func (r *Repo) EntriesAfter(seq int, from *Snapshot) iter.Seq2[Entry, error] {
	return r.entriesAfter(seq, Position{Entry: from.Tip(), Seq: from.seq})
}

func (r *Repo) entriesAfter(seq int, from Position) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if from.Seq <= seq {
			return
		}
		for entry, err := range entriesFrom(r, from.Entry) {
			if !yield(entry, err) || entry.Seq == seq+1 {
				return
			}
		}
	}
}

func entriesFrom(src object.Source, id object.ID) iter.Seq2[Entry, error] {
	return walkEntries(id, func(entry *Entry) error { return ReadRecord(src, entry.ID, ledgerVersion, entry) })
}

// walkEntries lists a chain backwards. read fills in an entry that has only its ID.
func walkEntries(id object.ID, read func(*Entry) error) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for next := id; !next.IsZero(); {
			entry := Entry{ID: next}
			err := read(&entry)
			if !yield(entry, err) || err != nil {
				return
			}
			next = entry.Parent
		}
	}
}

// PutRecord adds a signed commit that holds a record and no files. Its first parent is the record before it.
func (q *Quarantine) PutRecord(by Signer, subject string, record any, parents ...object.ID) (object.ID, error) {
	message, err := RecordMessage(subject, record)
	if err != nil {
		return object.ID{}, err
	}
	return q.PutCommit(by, object.Commit{Tree: object.EmptyTree, Parents: parents, Message: message})
}

// RecordMessage is the message of a commit in a hidden ref: a subject for `git log`, then JSON.
func RecordMessage(subject string, record any) (string, error) {
	var message bytes.Buffer
	message.WriteString(strings.ReplaceAll(subject, "\n", " ") + "\n\n")
	encoder := json.NewEncoder(&message)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(record)
	return message.String(), err
}

// ReadRecord decodes what [RecordMessage] wrote, unless its "version" is later than newest.
func ReadRecord(src object.Source, id object.ID, newest int, record any) error {
	commit, err := object.ReadAs(src, id, object.KindCommit)
	if err != nil {
		return asDamage(id, err)
	}
	_, message, _ := bytes.Cut(commit, []byte("\n\n"))
	_, body, _ := bytes.Cut(message, []byte("\n\n"))
	if err := DecodeVersioned(body, newest, record); err != nil {
		return asDamage(id, fmt.Errorf("record %s: %w", id, err))
	}
	if named, ok := record.(NameMapper); ok {
		for _, nameMap := range snapshotOf(src).nameMapsAfter(id, commit) {
			named.MapNames(nameMap)
		}
	}
	return nil
}

// DecodeVersioned decodes stored JSON, unless its "version" is later than newest.
func DecodeVersioned(data []byte, newest int, record any) error {
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	if header.Version > newest {
		return fault.New(fault.Conflict, "it has format version %d, and this bailey reads up to version %d", header.Version, newest).
			Hint("upgrade bailey")
	}
	return json.Unmarshal(data, record)
}
