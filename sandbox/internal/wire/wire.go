// Package wire is what the server and a sandbox's first process say to each other. Both are the
// same binary, so the format needs no version.
//
// Package pid1 imports it, and says what it may import in turn. That rules out encoding/json.
package wire

// Paths inside the sandbox.
const (
	WorkspacePath = "/place"
	HomePath      = "/home/sandbox"
	RuntimePath   = "/run/bailey"
	SocketPath    = RuntimePath + "/socket"
	BinaryPath    = RuntimePath + "/bin/bailey"
)

// InsideID is the command's user and group, as it sees them.
const InsideID = 1000

// Marker is the environment variable that tells a new process to act as a sandbox's first.
const Marker = "BAILEY_SANDBOX_INIT"

// The descriptors that the first process starts with, after its own standard three.
const (
	ControlFD = 3 + iota // packets: orders in, Reports out
	PlanFD
	BinaryFD // the file that it was started from
	StdinFD  // the command's, if the Plan has one
	StdoutFD
	StderrFD
	FirstMountFD
)

// The limits that the first process watches.
const (
	LimitMemory    = "memory"
	LimitProcesses = "processes"
	LimitDisk      = "disk"
	LimitTemp      = "temp"
)

// The server's orders, one byte each. Each is answered with Acknowledged.
const (
	Freeze = 'F'
	Thaw   = 'T'
	Begin  = 'B' // the sidecars are ready, so the command can start

	// The answers to these carry a socket, or none if the order could not be carried out.
	Enter   = 'E' // start the Plan's Guest
	Socket4 = '4' // make a TCP socket in the sandbox's network
	Socket6 = '6'
)

// A Plan is a sandbox to build, already checked.
type Plan struct {
	Command, Env []string
	Guest        []string // what [Enter] starts beside the command, by its full path
	Entries      []Entry  // in order
	Ports        []int64
	Sidecars     []Sidecar
	WritableRoot bool // an image's files can be changed, in memory
	Socket       bool
	Stdin        bool
	TempHome     bool
	AsRoot       bool // the first process still has the identity of a root server

	Memory, Processes, Disk, Temp int64
}

// A Sidecar is a sandbox inside this one, with a first process of its own. It shares the user and the network.
// That process gets these descriptors from [ControlFD] on.
type Sidecar struct{ FirstFD, Count int64 }

// An Entry is one thing to put at Path in the sandbox's file system.
type Entry struct {
	Kind   EntryKind
	Path   string
	Source string
	FD     int64 // if not 0, a detached mount of Source, which the first process could not reach
}

// EntryKind says what an Entry's Source means.
type EntryKind string

// The kinds of entry.
const (
	ReadOnly EntryKind = "read-only" // a host path, free of links
	System   EntryKind = "system"    // like ReadOnly, but open to every user, and left out if it is gone
	Writable EntryKind = "writable"  // a host path, free of links
	Binary   EntryKind = "binary"    // where the server's binary was last seen, if anywhere
	Link     EntryKind = "link"      // the link's target
	File     EntryKind = "file"      // the content
	Script   EntryKind = "script"    // the content of an executable file
	Fallback EntryKind = "fallback"  // the target of a link, which is made only if Path leads nowhere
	Image    EntryKind = "image"     // a host folder, free of links, that is the root; only as the first entry
	Hidden   EntryKind = "hidden"    // nothing
)

// A Report is a message from the first process.
type Report struct {
	Kind   ReportKind
	Number int64
	Text   string
}

// ReportKind says what a Report's other fields mean.
type ReportKind string

// The kinds of report. For each failure, Number is the errno and Text what was being done.
const (
	Started      ReportKind = "started" // carries the listeners: the ports, then the socket
	Acknowledged ReportKind = "acknowledged"
	Exited       ReportKind = "exited" // no other process is left; Number is the wait status, Text any limit that was hit
	Killed       ReportKind = "killed" // Text is the limit; the other processes die with the first

	Failed     ReportKind = "failed"
	Forbidden  ReportKind = "forbidden" // the host keeps user namespaces from working
	NoLandlock ReportKind = "no-landlock"
	NoSeccomp  ReportKind = "no-seccomp"
	NoOverlay  ReportKind = "no-overlay"
	NotFound   ReportKind = "not-found"
	NotStarted ReportKind = "not-started" // the command's file exists, and exec refused it
)

func (p *Plan) fields(c *codec) {
	list(c, &p.Command, text)
	list(c, &p.Env, text)
	list(c, &p.Guest, text)
	list(c, &p.Entries, func(c *codec, e *Entry) {
		text(c, &e.Kind)
		text(c, &e.Path)
		text(c, &e.Source)
		number(c, &e.FD)
	})
	list(c, &p.Ports, number)
	list(c, &p.Sidecars, func(c *codec, s *Sidecar) {
		number(c, &s.FirstFD)
		number(c, &s.Count)
	})
	for _, b := range []*bool{&p.WritableRoot, &p.Socket, &p.Stdin, &p.TempHome, &p.AsRoot} {
		flag(c, b)
	}
	for _, n := range []*int64{&p.Memory, &p.Processes, &p.Disk, &p.Temp} {
		number(c, n)
	}
}

func (r *Report) fields(c *codec) {
	text(c, &r.Kind)
	number(c, &r.Number)
	text(c, &r.Text)
}
