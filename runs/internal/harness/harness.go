// Package harness drives the coding agents that people already use, inside a run's sandbox.
//
// It has no agent loop of its own. It starts the harness, and stands between it and the gateway.
// When the harness calls the model again, the reply before and its tool calls are done and nothing
// else is at work: that is a turn, and the forge records the files and the conversation before the
// call goes on. A conversation is the harness's own session file, so resuming is the harness's job.
// An ACP agent keeps its session where only it knows, so its conversation is taken from its calls.
//
// The driver runs with the sandbox's rights. The forge, which sends a [Job] and takes each [Turn], trusts none of it.
package harness

import (
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

// Command is the word that starts the driver in a sandbox, and the first of its requests to the forge.
const Command = "drive-harness"

// The second word of a request. Each has JSON on its standard input or output.
const (
	AskJob      = "job"      // gives a Job
	AskRecord   = "record"   // takes a Turn, and gives a Receipt
	AskMessages = "messages" // takes a number, and waits until it can give later Messages
	AskFail     = "fail"     // takes why the driver is about to exit, as a [fault.Sent]
)

// Job is what a pass of a run asks of its harness.
type Job struct {
	Harness string
	Command []string // of an ACP agent
	Gateway string   // its origin
	Kind    gateway.Kind
	Host    string // the provider's
	Vendor  bool   // the provider is OpenAI or Anthropic itself
	Model   string
	// The model's sizes in tokens. Zero leaves one to the harness.
	Context, MaxOutput int

	Conversation []byte
	Borrowed     bool      // the conversation is another run's, so the first turn must hold all of it
	Prompt       string    // empty once the conversation has it
	Messages     []Message // that it has not heard
}

// Message is something to tell an agent at work.
type Message struct {
	Number int // of the event; zero for the forge's own word
	Text   string
	Task   string // what a trigger's event asks for, in its own words
}

// Turn is one reply of the model, and what its tool calls returned.
type Turn struct {
	Conversation []byte // the lines that it added to the session file
	Whole        bool   // or else all of that file
	Entries      []Entry
	Heard        []int // the messages that it holds
	Final        bool  // the agent has no more to do
}

// Receipt means that a turn is on record.
type Receipt struct {
	Unheard []Message
	Refusal string // of files that the Jailer has taken out
}

// An adapter speaks to one harness. Only steer is called while another method may be.
type adapter interface {
	// configure writes the harness's settings and conversation, and returns its arguments and variables.
	configure(job Job, origin string) (args, env []string, err error)
	// open readies the started harness, and says where its conversation is.
	open(job Job, c *child) (session, error)
	// work gives the agent a text, or none to go on, and returns when it has no more to do.
	work(c *child, text string) error
	// steer tells a working agent something. It may come too late.
	steer(c *child, text string)
}

// A harness is what an adapter's file registers.
type harness struct {
	name    string
	kinds   []gateway.Kind
	adapter func() adapter

	npm string // the package and its tested version; empty if the run names the program
	// replaced is the npm package of an earlier program with this name, which the adapter cannot drive.
	replaced string
	// native is the program within node_modules, where npm's own entry is a stub until an install script has run.
	native string
	// saves is nil if its session files cannot be read outside a run.
	saves *fileFormat
}

var harnesses = map[string]harness{}

func register(h harness) { harnesses[h.name] = h }

// Names lists the harnesses that need no command.
func Names() []string { return namesOf(func(h harness) bool { return h.npm != "" }) }

func namesOf(wanted func(harness) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(harnesses)), func(name string) bool { return !wanted(harnesses[name]) })
}

func named(name string) (harness, error) {
	if h, known := harnesses[name]; known {
		return h, nil
	}
	return harness{}, fault.New(fault.Invalid, "there is no harness %.50q", name).
		Hint("use one of %s, or %s with the agent's command after --", strings.Join(Names(), ", "), ACP)
}

// Check refuses a harness that cannot speak to this kind of provider.
func Check(name string, kind gateway.Kind) error {
	h, err := named(name)
	if err != nil || slices.Contains(h.kinds, kind) {
		return err
	}
	others := namesOf(func(h harness) bool { return h.npm != "" && slices.Contains(h.kinds, kind) })
	return fault.New(fault.Invalid, "%s cannot use a model of the kind %s", name, kind).Hint("use --harness %s", strings.Join(others, " or "))
}

// instructions tell an agent what only Bailey knows. The repository's AGENTS.md and skills are the harness's to load.
const instructions = `You are working unattended in a sandbox of Bailey, a git forge. /place is a checkout of the branch $BAILEY_PLACE of the repository $BAILEY_REPO.
Decide what you can for yourself. If only a person can settle something, run bailey ask QUESTION, which pauses you until they answer. When you finish, the files in /place and any commits that you made go to that branch for review. Do not push.
The network reaches only the hosts that the repository's policy allows. Credentials are refused in files and commits.
The bailey command reaches the forge (see bailey --help), and so do the tools of the MCP server bailey. For example:
- bailey memory recall "$BAILEY_REPO" QUERY finds what earlier work has learned, and bailey memory add "$BAILEY_REPO" TEXT --cite PATH keeps a lesson.
- bailey place show "$BAILEY_REPO" "$BAILEY_PLACE" shows review comments and checks.
- bailey sleep DURATION and bailey wait EVENT pause you at no cost. Use them in place of polling. The pause begins when your turn ends, so ask for one at most, as the turn's last command.`

// compacting is for the run's log.
const compacting = "the model's context is full, so the conversation is being compacted"

// goOn stands in for no text, where only a prompt sets a harness to work.
const goOn = "The run was paused after your last step. Go on."

// Each harness gets the forge's tools from `bailey mcp`, as a server of this name.
const mcpName, mcpCommand = "bailey", "mcp"
