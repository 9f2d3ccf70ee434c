package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// Command is what a worker asks of the forge's SSH server.
const Command = "worker"

// The variables that the forge sets for a worker.
const (
	forgeVariable    = "BAILEY_FORGE_ADDRESS"
	forgeKeyVariable = "BAILEY_FORGE_KEY"
	forgeIDVariable  = "BAILEY_FORGE_ID"
	ticketVariable   = "BAILEY_TICKET"
)

// Three lines of JSON come before the job. Every version must keep the first readable, so that it can be refused by name.
type (
	hello struct {
		Version, NodeID, NodeName string
		Caches                    []string
	}
	welcome struct {
		Erase, Mounts, Hide []string
		CacheSize           int64
		Keep                time.Duration
	}
	ready struct {
		Caches  []string   // that are left
		Problem fault.Sent // why it will take no job
	}
)

const (
	maxGreeting = 4 << 20
	// maxSilence is long, since a machine that is busy with builds may stall. The scheduler mostly notices a loss first.
	maxSilence = 6 * worker.Heartbeat
)

var errHungUp = errors.New("the connection broke")

// link is either end of the connection. It calls broken before a read or a write fails, and when the other end falls silent.
type link struct {
	limit   *io.LimitedReader
	in      *bufio.Reader
	out     io.Writer
	broken  func(error)
	silence *time.Timer
}

func newLink(in io.Reader, out io.Writer, broken func(error)) *link {
	l := &link{limit: &io.LimitedReader{R: in, N: math.MaxInt64}, out: out, broken: broken}
	l.in = bufio.NewReader(l.limit)
	l.silence = time.AfterFunc(maxSilence, func() { broken(fmt.Errorf("the connection has been silent for %v", maxSilence)) })
	return l
}

func (l *link) stop() { l.silence.Stop() }

func (l *link) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	if err != nil {
		l.broken(errHungUp)
	} else {
		l.silence.Reset(maxSilence)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.out.Write(p)
	if err != nil {
		l.broken(errHungUp)
	}
	return n, err
}

func (l *link) send(message any) error { return json.NewEncoder(l).Encode(message) }

func (l *link) receive(message any) error {
	l.limit.N = maxGreeting
	line, err := l.in.ReadBytes('\n')
	if l.limit.N = math.MaxInt64; err != nil {
		return errHungUp
	}
	l.silence.Reset(maxSilence)
	return json.Unmarshal(line, message)
}
