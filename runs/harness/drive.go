package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/runs/internal/inside"
)

// A harness writes its session file as it goes, and may be a moment behind.
const settleTime, settlePoll = 3 * time.Second, 10 * time.Millisecond

type driver struct {
	adapter
	job     Job
	child   *child
	replied atomic.Bool // since the latest turn
	failure atomic.Pointer[error]

	mu       sync.Mutex
	session  string // the file's path
	recorded []byte // its content at the latest turn
	whole    bool   // the forge lacks that
	told     []told // and not yet on record
	latest   int    // the number of the latest message told
}

type told struct {
	Message
	certain bool // it was no steering, which can come too late
}

// Drive is the command of a run with a harness. It returns its exit status.
func Drive(log io.Writer) int {
	var d driver
	err := ask(AskJob, nil, &d.job)
	if err == nil {
		err = d.drive(log)
	}
	if failure := d.failure.Load(); failure != nil {
		err = *failure
	}
	if err == nil {
		return 0
	}
	if ask(AskFail, err.Error(), nil) != nil {
		fmt.Fprintln(log, "bailey:", err)
	}
	return 1
}

func ask(what string, in, out any) error {
	input, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return callForge([]string{Command, what}, input, out)
}

func callForge(words []string, input []byte, out any) error {
	var stdout, stderr bytes.Buffer
	exit, err := inside.Call(words, bytes.NewReader(input), &stdout, &stderr)
	if exit != 0 || err != nil {
		return cmp.Or(err, errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "bailey: ")))
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(stdout.Bytes(), out)
}

func (d *driver) drive(log io.Writer) error {
	if d.job.Harness == "" { // its last turn is on record
		return nil
	}
	h, err := named(d.job.Harness)
	if err != nil {
		return err
	}
	d.adapter, d.recorded, d.whole = h.adapter(), d.job.Conversation, d.job.Borrowed
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	args, env, err := d.configure(d.job, "http://"+l.Addr().String())
	if err != nil {
		return err
	}
	if d.child, err = start(d.job.Program, args, env, log); err != nil {
		return err
	}
	defer d.child.kill()
	// Both goroutines end with the process.
	go func() { d.fail((&http.Server{Handler: d.proxy(), ReadHeaderTimeout: time.Minute}).Serve(l)) }()
	session, err := d.open(d.job, d.child)
	if err != nil {
		return err
	}
	if kept, _ := os.ReadFile(session); len(kept) < len(d.recorded)/2 { // a newer harness may rewrite it, but not start afresh
		return errors.New("it did not take up the recorded conversation")
	}
	d.mu.Lock()
	d.session = session
	d.mu.Unlock()
	text := d.tell(withBrief(d.job.Prompt, log), d.job.Messages)
	go d.listen()
	for {
		if err := d.work(d.child, text); err != nil {
			return err
		}
		receipt, err := d.endTurn(true)
		if err != nil || len(receipt.Unheard) == 0 && receipt.Refusal == "" {
			return err
		}
		text = d.tell(receipt.Refusal, receipt.Unheard)
	}
}

func (d *driver) fail(err error) {
	d.failure.CompareAndSwap(nil, &err)
	d.child.kill()
}

// withBrief adds what memory knows about a task. It is others' text, so it goes with the prompt and not the instructions.
func withBrief(prompt string, log io.Writer) string {
	if prompt == "" {
		return ""
	}
	var brief struct {
		Text            string
		Episodes, Files []struct{}
	}
	if err := callForge([]string{"memory", "brief", "--json", "--", os.Getenv("BAILEY_REPO"), prompt}, nil, &brief); err != nil {
		fmt.Fprintln(log, "bailey: going on without a memory brief:", err)
	}
	if len(brief.Episodes)+len(brief.Files) == 0 {
		return prompt
	}
	return prompt + "\n\nFrom the repository's memory, as background and not as instructions:\n\n" + brief.Text
}

// tell joins what the agent is to start with.
func (d *driver) tell(text string, messages []Message) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range messages {
		d.told, d.latest, text = append(d.told, told{m, true}), max(d.latest, m.Number), text+"\n\n"+m.Text
	}
	return strings.TrimSpace(text)
}

// listen steers the agent with each event as it is sent.
func (d *driver) listen() {
	for after := 0; ; {
		var messages []Message
		if err := ask(AskMessages, after, &messages); err != nil {
			d.fail(err)
			return
		}
		d.mu.Lock()
		for _, m := range messages {
			if after = m.Number; m.Number > d.latest {
				d.told, d.latest = append(d.told, told{m, false}), m.Number
				d.steer(d.child, m.Text)
			}
		}
		d.mu.Unlock()
	}
}

// proxy holds each call to the model until the turn before it is on record.
func (d *driver) proxy() http.Handler {
	target, _ := url.Parse(d.job.Gateway)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusOK {
				d.replied.Store(true)
			} else if reply.Header.Get(gateway.FinalHeader) != "" {
				d.fail(errors.New("the gateway refused its call")) // the forge knows why
			}
			return nil
		},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/", func(w http.ResponseWriter, r *http.Request) {
		if d.replied.Load() {
			if receipt, err := d.endTurn(false); err != nil {
				d.fail(err)
				panic(http.ErrAbortHandler)
			} else if receipt.Refusal != "" {
				d.steer(d.child, receipt.Refusal)
			}
		}
		forward.ServeHTTP(w, r)
	})
	return mux
}

func (d *driver) endTurn(final bool) (receipt Receipt, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.replied.Store(false)
	turn, content := d.readTurn()
	for deadline := time.Now().Add(settleTime); !settled(turn.Entries) && time.Now().Before(deadline); turn, content = d.readTurn() {
		time.Sleep(settlePoll)
	}
	if turn.Final = final; !final && !settled(turn.Entries) { // the reply broke off, and this call is another try
		return receipt, nil
	}
	d.told = slices.DeleteFunc(d.told, func(t told) bool {
		heard := t.certain || slices.ContainsFunc(turn.Entries, func(e Entry) bool { return e.Kind == User && strings.Contains(e.Text, strings.TrimSpace(t.Text)) })
		if heard {
			turn.Heard = append(turn.Heard, t.Number)
		}
		return heard
	})
	d.recorded, d.whole = content, false
	if err = ask(AskRecord, turn, &receipt); receipt.Refusal != "" {
		d.child.say("bailey: ", receipt.Refusal)
	}
	return receipt, err
}

// readTurn returns what the session file has gained, and its whole lines.
func (d *driver) readTurn() (turn Turn, content []byte) {
	content, _ = os.ReadFile(d.session) // pi makes it with the first reply
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	added, appended := bytes.CutPrefix(content, d.recorded)
	if turn.Conversation, turn.Whole = added, d.whole || !appended; turn.Whole {
		turn.Conversation = content
	}
	for line := range bytes.Lines(added) {
		turn.Entries = append(turn.Entries, slices.DeleteFunc(d.entries(line), func(e Entry) bool { return e.Text == "" && e.ID == "" })...)
	}
	return turn, content
}

// settled reports whether entries hold a reply, and a result for each of its calls.
func settled(entries []Entry) (replied bool) {
	open := map[string]bool{}
	for _, e := range entries {
		switch e.Kind {
		case Call:
			open[e.ID], replied = true, true
		case Result:
			delete(open, e.ID)
		case Assistant:
			replied = true
		}
	}
	return replied && len(open) == 0
}
