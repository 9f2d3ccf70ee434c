package gitwire

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxUpdates = 100_000

	dataBand    = "\x01"
	messageBand = "\x02"
)

// Push is what a client sends after [AdvertisePush], and the way to answer it.
type Push struct {
	Updates []refs.Update
	Options []string
	Pack    io.Reader // nil if the push only deletes

	capabilities []string
	mu           sync.Mutex
	out          writer
	messages     io.Writer
}

// ReadPush reads up to the pack. It returns nil if the client has nothing to push.
// Messages go to stderr for a client that takes none within the protocol.
func ReadPush(in io.Reader, out, stderr io.Writer) (*Push, error) {
	r := bufio.NewReader(in)
	lines, _, err := readSection(r)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	p := &Push{out: newWriter(out), messages: stderr}
	for _, line := range lines {
		// Whether a shallow client's history is enough shows when its objects are connected.
		if strings.HasPrefix(line, "shallow ") {
			continue
		}
		if err := p.addCommand(line, r); err != nil {
			return nil, err
		}
	}
	if len(p.Updates) == 0 {
		return nil, nil
	}
	if p.asked("push-options") {
		if p.Options, _, err = readSection(r); err != nil {
			return nil, cutShort(err)
		}
	}
	return p, nil
}

func (p *Push) addCommand(line string, rest io.Reader) error {
	command, capabilities, first := strings.Cut(line, "\x00")
	if first {
		p.capabilities = strings.Fields(capabilities)
	}
	words := strings.SplitN(command, " ", 3)
	if len(words) != 3 {
		return protocolError("a command is not OLD NEW REF")
	}
	old, oldErr := object.ParseID(words[0])
	id, newErr := object.ParseID(words[1])
	if oldErr != nil || newErr != nil {
		return protocolError("a command does not name its objects by SHA-1")
	}
	if len(p.Updates) == maxUpdates {
		return fault.New(fault.Limit, "the push updates more than the limit of %d refs", maxUpdates).Hint("push them in parts")
	}
	if p.Updates = append(p.Updates, refs.Update{Ref: words[2], Old: old, New: id}); !id.IsZero() {
		p.Pack = rest
	}
	return nil
}

func (p *Push) asked(capability string) bool { return slices.Contains(p.capabilities, capability) }

// Quiet reports whether the client wants no progress, as when it has no terminal.
func (p *Push) Quiet() bool { return p.asked("quiet") }

// Say shows text behind "remote:". A client that has gone is noticed elsewhere.
func (p *Push) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(text)
	_ = p.out.Flush()
}

// KeepAlive shows a proxy that the forge is still at work.
func (p *Push) KeepAlive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked("side-band-64k") {
		_, _ = p.out.WriteString(packet(dataBand))
		_ = p.out.Flush()
	}
}

func (p *Push) say(text string) {
	if p.asked("side-band-64k") {
		_ = p.out.band(messageBand, text)
	} else {
		_, _ = io.WriteString(p.messages, text)
	}
}

// Answer is the end of a push. Its refs all move, or none does.
type Answer struct {
	Message  string
	Refusal  string // a few words, or empty if the refs moved
	PackLost bool   // the pack was not taken whole
}

// Finish sends the answer.
func (p *Push) Finish(a Answer) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(a.Message)
	var report strings.Builder
	if p.asked("report-status") {
		unpack := "ok"
		if a.PackLost {
			unpack = a.Refusal
		}
		report.WriteString(packet("unpack " + unpack + "\n"))
		for _, u := range p.Updates {
			if a.Refusal == "" {
				report.WriteString(packet("ok " + u.Ref + "\n"))
			} else {
				report.WriteString(packet("ng " + u.Ref[:min(len(u.Ref), maxPacket/2)] + " " + a.Refusal + "\n"))
			}
		}
		report.WriteString(flushPacket)
	}
	if !p.asked("side-band-64k") {
		_, _ = p.out.WriteString(report.String())
		return p.out.Flush()
	}
	_ = p.out.band(dataBand, report.String())
	return p.out.flush()
}
