package view

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on commits in an answer.
const (
	MaxSubjectLength = 300
	maxBodyLength    = 64 << 10
)

// Commit is a commit without its body.
func Commit(id object.ID, commit object.Commit) api.Commit {
	clip := func(s string) string { return clipped(s, MaxSubjectLength, clipMark) }
	return api.Commit{ID: Hash(id), Subject: clip(commit.Subject()), Author: clip(commit.Author.Name), Email: clip(commit.Author.Email),
		Committer: clip(commit.Committer.Name), Time: dateOf(commit.Committer), AuthorTime: dateOf(commit.Author), Parents: ops.Each(commit.Parents, Hash)}
}

// CommitBody is the message after the subject, and so begins with whatever was clipped off that.
func CommitBody(commit object.Commit, subject string) string {
	body := strings.TrimSpace(commit.Message)
	if rest, whole := strings.CutPrefix(body, subject); whole {
		body = rest
	} else {
		body = strings.TrimPrefix(body, strings.TrimSuffix(subject, clipMark))
	}
	return clipped(strings.TrimSpace(body), maxBodyLength, "\n[The message is cut here. `git show` prints all of it.]")
}

const clipMark = "…"

// clipped ends a text that is longer than limit with a mark.
func clipped(s string, limit int, mark string) string {
	if len(s) <= limit {
		return strings.Clone(s) // or the summary would keep the whole commit in memory
	}
	return changes.Clip(s, limit) + mark
}

// dateOf is zero for a date that JSON cannot hold: a pusher chooses the dates.
func dateOf(who object.Person) time.Time {
	if t := who.When.UTC(); t.Year() >= 0 && t.Year() <= 9999 {
		return t
	}
	return time.Time{}
}
