package jailer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
)

// One run or check can keep this much.
const (
	maxArtifacts     = 200
	maxArtifactBytes = 2 << 30
	maxArtifactName  = 255
)

// AddArtifact judges a file of a run's or a check's, and keeps it. Its ID follows from its source, name and
// content, so a replay that adds it again gets the same artifact.
func (j *Jailer) AddArtifact(ctx context.Context, from artifact.Source, name string, size int64, content io.Reader) (a artifact.Artifact, err error) {
	if name == "" || name == "." || name == ".." || len(name) > maxArtifactName || !utf8.ValidString(name) || text.Line(name) != name || strings.ContainsAny(name, `/\`) || j.Mask(name) != name {
		return a, fault.New(fault.Invalid, "an artifact's name must be a plain file name, of up to %d bytes", maxArtifactName).Hint("give another with --name NAME")
	}
	if size < 0 || size > maxArtifactBytes {
		return a, tooManyArtifacts()
	}
	release, err := j.Quota.Reserve(size, quota.Content)
	if err != nil {
		return a, err
	}
	defer release()
	staged, err := j.Artifacts.Stage()
	if err != nil {
		return a, err
	}
	defer os.Remove(staged.Name())
	defer staged.Close()
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(staged, hash), content, size); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return a, fault.New(fault.Invalid, "%s did not arrive whole", name).Hint("add it again once it has been written")
	} else if err != nil {
		return a, err
	}
	a = artifact.Artifact{Name: name, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil)), Created: time.Now().UTC(), Source: from}
	a.ID = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{from.Run, from.Execution, name, a.SHA256})))
	if err := j.scanArtifact(ctx, name, io.NewSectionReader(staged, 0, size)); err != nil {
		return a, err
	}
	j.addingArtifact.Lock()
	defer j.addingArtifact.Unlock()
	others, _, err := j.Artifacts.List(func(other artifact.Artifact) bool { return other.Source == from && other.ID != a.ID })
	if err != nil {
		return a, err
	}
	for _, other := range others {
		size += other.Size
	}
	if len(others) >= maxArtifacts || size > maxArtifactBytes {
		return a, tooManyArtifacts()
	}
	return j.Artifacts.Add(a, staged.Name())
}

func tooManyArtifacts() error {
	return fault.New(fault.Limit, "a run or a check can keep %d artifacts, of %s in all", maxArtifacts, humanize.IBytes(maxArtifactBytes)).
		Hint("pack small files into one with tar, or keep less")
}

func (j *Jailer) scanArtifact(ctx context.Context, name string, content *io.SectionReader) error {
	rules, err := j.Policy(j.repo.Snapshot())
	if err != nil {
		return err
	}
	s := scanner{values: j.Secrets.Values(), exempt: rules.AllowsSecretsIn(name)}
	if s.idle() {
		return nil
	}
	findings, err := s.secretsInReader(ctx, edit{Change: object.Change{Path: name}}, content, min(content.Size()+1, scanWindow))
	if len(findings) == 0 {
		return err
	}
	return fault.New(fault.Denied, "the Jailer refused the artifact %s: line %d looks like a credential", name, findings[0].Line).
		Hint("every reader of the repository would see it, so take it out; if it is no secret, a maintainer can add the name to the policy's secrets.allow_paths")
}
