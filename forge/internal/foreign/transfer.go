package foreign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bailey-forge/bailey/internal/capped"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// maxListing is room for about a million refs.
const maxListing = 64 << 20

// Visit is a connection to a remote that has said which refs it has. It serves one transfer.
type Visit struct {
	Refs map[string]object.ID // branches, tags and notes
	Head string               // the default branch, if the host names one

	remote  Remote
	talk    conversation
	offered *capability.List
	end     context.CancelFunc
}

// ToFetch connects for [Visit.Fetch].
func (r Remote) ToFetch(ctx context.Context) (*Visit, error) { return r.visit(ctx, "git-upload-pack") }

// ToPush connects for [Visit.Push].
func (r Remote) ToPush(ctx context.Context) (*Visit, error) { return r.visit(ctx, "git-receive-pack") }

func (r Remote) visit(ctx context.Context, service string) (*Visit, error) {
	connected, end := context.WithCancel(ctx)
	talk, err := r.open(connected, service)
	if err != nil {
		end()
		return nil, r.explain(ctx, err)
	}
	listing := packp.NewAdvRefs()
	v := &Visit{Refs: map[string]object.ID{}, remote: r, talk: talk, offered: listing.Capabilities, end: end}
	if err := listing.Decode(io.LimitReader(talk.advertisement(), maxListing)); err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		defer v.Close()
		return nil, v.fail(ctx, err)
	}
	for name, id := range listing.References {
		if strings.HasPrefix(name, refs.Heads) || strings.HasPrefix(name, refs.Tags) || strings.HasPrefix(name, refs.Notes) {
			v.Refs[name] = object.ID(id)
		}
	}
	for _, link := range v.offered.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"+refs.Heads); ok && !v.Refs[refs.Heads+branch].IsZero() {
			v.Head = branch
		}
	}
	return v, nil
}

// Close hangs up.
func (v *Visit) Close() {
	v.talk.Close()
	v.end()
}

// fail ends the visit, and explains err with whatever else the host has said.
func (v *Visit) fail(ctx context.Context, err error) error {
	if said := v.talk.complaint(); said != "" {
		err = fmt.Errorf("%w; it said: %s", err, said)
	}
	return v.remote.explain(ctx, err)
}

// choose asks for those of the capabilities that the host has.
func (v *Visit) choose(list *capability.List, wanted ...capability.Capability) {
	for _, c := range wanted {
		if v.offered.Supports(c) {
			_ = list.Set(c) // fails only for one that takes a value
		}
	}
}

// Fetch gives receive one pack with all that the refs reach. The host's progress goes to progress.
func (v *Visit) Fetch(ctx context.Context, progress io.Writer, receive func(context.Context, io.Reader) error) error {
	wants := packp.NewUploadRequest()
	v.choose(wants.Capabilities, capability.OFSDelta, capability.Sideband64k)
	// Azure DevOps serves only a client that takes one of these. With nothing in common, the answer is the same NAK.
	if v.offered.Supports(capability.MultiACKDetailed) {
		v.choose(wants.Capabilities, capability.MultiACKDetailed)
	} else {
		v.choose(wants.Capabilities, capability.MultiACK)
	}
	for _, id := range v.Refs {
		wants.Wants = append(wants.Wants, plumbing.Hash(id))
	}
	var request strings.Builder
	if err := errors.Join(wants.Encode(&request), pktline.NewEncoder(&request).EncodeString("done\n")); err != nil {
		return err
	}
	answer, err := v.talk.ask(ctx, strings.NewReader(request.String()))
	if err != nil {
		return v.fail(ctx, err)
	}
	if first := pktline.NewScanner(answer); !first.Scan() || !strings.HasPrefix(string(first.Bytes()), "NAK") {
		return v.fail(ctx, errors.Join(errors.New("it sent no pack"), first.Err()))
	}
	if v.offered.Supports(capability.Sideband64k) {
		bands := sideband.NewDemuxer(sideband.Sideband64k, answer)
		bands.Progress, answer = progress, bands
	}
	source := &watched{Reader: answer}
	if err = receive(ctx, source); err != nil && source.broke != nil {
		return v.fail(ctx, errors.Join(errors.New("the transfer was cut"), source.broke))
	}
	return err
}

// watched tells a transfer that broke from a pack that is bad.
type watched struct {
	io.Reader
	broke error
}

func (w *watched) Read(p []byte) (n int, err error) {
	if n, err = w.Reader.Read(p); err != nil && !errors.Is(err, io.EOF) {
		w.broke = err
	}
	return n, err
}

// Push sends updates, none of them a deletion, and the pack that writePack writes.
func (v *Visit) Push(ctx context.Context, updates []refs.Update, writePack func(io.Writer) error) error {
	request := packp.NewReferenceUpdateRequest()
	v.choose(request.Capabilities, capability.ReportStatus, capability.Sideband64k)
	for _, u := range updates {
		request.Commands = append(request.Commands, &packp.Command{Name: plumbing.ReferenceName(u.Ref), Old: plumbing.Hash(u.Old), New: plumbing.Hash(u.New)})
	}
	body, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		err := request.Encode(w)
		if err == nil {
			err = writePack(w)
		}
		w.CloseWithError(err)
	}()
	defer func() {
		body.Close()
		<-written
	}()
	answer, err := v.talk.ask(ctx, body)
	if err != nil {
		return v.fail(ctx, err)
	}
	return v.readStatus(ctx, io.LimitReader(answer, maxListing))
}

// readStatus reads the answer to a push. A host's hooks give their reasons in its messages, not in the status.
func (v *Visit) readStatus(ctx context.Context, answer io.Reader) error {
	messages := capped.Start{Limit: maxExplanationRead}
	if v.offered.Supports(capability.Sideband64k) {
		bands := sideband.NewDemuxer(sideband.Sideband64k, answer)
		bands.Progress, answer = &messages, bands
	}
	status := packp.NewReportStatus()
	if err := status.Decode(answer); err != nil {
		return v.fail(ctx, errors.Join(err, errors.New(messages.String())))
	}
	if status.Error() == nil {
		return nil
	}
	_, _ = io.Copy(io.Discard, answer) // messages may follow the status
	said := status.Error().Error()
	if more := messages.String() + v.talk.complaint(); more != "" {
		said += "; it said: " + more
	}
	return fault.New(fault.Denied, "%s refused the push: %s", v.remote.URL.Host, v.remote.quote(said)).
		Hint("let the mirror's credentials write there, also to protected branches")
}
