package sandbox

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// An image may have another C library than the host, or none. So a borrowed program is a shell script that starts the real one through the
// host's dynamic loader, with the host's libraries. No variable is set for that, and what the program starts in turn is not affected.
//
// That script's shell must start in the same way, but a #! line has room for one argument. So its interpreter is another script,
// loaderScript, whose line is `#!LOADER --library-path`. The kernel adds that script's own path as the next argument, and
// that path is chosen to be a list of folders which begins with the host's libraries.
const (
	hostLibraries = wire.RuntimePath + "/libraries"
	hostShell     = wire.RuntimePath + "/sh"
	loaderScript  = hostLibraries + ":/loader"
)

// imageEntries takes the place of systemEntries.
func imageEntries(spec Spec) ([]wire.Entry, error) {
	root, err := resolve(spec.Image.Root)
	if err != nil {
		return nil, unmountable(spec.Image.Root, err)
	}
	host, err := hostEntries()
	if err != nil {
		return nil, err
	}
	entries := slices.Concat([]wire.Entry{{Kind: wire.Image, Path: "/", Source: root}}, host, etcEntries)
	for _, program := range spec.Borrowed {
		borrowed, err := borrow(program)
		if err != nil {
			return nil, unmountable(program, err)
		}
		for _, entry := range borrowed {
			if !slices.ContainsFunc(entries, func(other wire.Entry) bool { return other.Path == entry.Path }) {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}

// hostEntries are the host's programs and libraries, and its shell.
var hostEntries = sync.OnceValues(func() ([]wire.Entry, error) {
	var entries []wire.Entry
	for _, entry := range systemEntries() {
		if entry.Kind == wire.System && !within(entry.Path, "/etc") {
			entry.Path = HostPath + entry.Path
			entries = append(entries, entry)
		}
	}
	shell, err := resolve("/bin/sh")
	if err != nil {
		return nil, err
	}
	l, err := loaderOf(shell)
	if err != nil {
		return nil, err
	}
	start := "#!" + HostPath + l.path + " --library-path\n"
	if l.path == "" {
		start = "#!" + hostShell + "\nexec \"$@\"\n"
	}
	return append(entries,
		wire.Entry{Kind: wire.Link, Path: hostShell, Source: HostPath + shell},
		wire.Entry{Kind: wire.Link, Path: hostLibraries, Source: HostPath + filepath.Dir(l.path)},
		wire.Entry{Kind: wire.Script, Path: loaderScript, Source: start},
		script(BorrowedPath("sh"), l.start("sh", HostPath+shell)),
		wire.Entry{Kind: wire.Fallback, Path: "/bin/sh", Source: BorrowedPath("sh")},
	), nil
})

// borrow prefers to start a program without naming a loader, since one that starts itself again through /proc/self/exe,
// as some harnesses do for their search tools, would otherwise find the loader there. So an image that
// has no such loader gets the host's, and the wrapper first asks the image's whether it can load the program.
func borrow(program string) ([]wire.Entry, error) {
	file, err := resolve(program)
	if err != nil {
		return nil, err
	}
	l, err := loaderOf(file)
	if err != nil {
		return nil, err
	}
	name, inside := BorrowedPath(program), HostPath+file
	if l.path == "" {
		return []wire.Entry{script(name, l.start(name, inside))}, nil
	}
	direct := fmt.Sprintf(`missing=$(%s 2>&1 >/dev/null) && test -z "$missing" && exec %s "$@"`, shellquote.Join(l.named, "--list", inside), shellquote.Join(inside))
	return []wire.Entry{
		script(name, direct, l.start(name, inside)),
		{Kind: wire.Fallback, Path: l.named, Source: HostPath + l.path},
		{Kind: wire.Fallback, Path: filepath.Dir(l.path), Source: HostPath + filepath.Dir(l.path)},
	}, nil
}

func script(name string, lines ...string) wire.Entry {
	return wire.Entry{Kind: wire.Script, Path: name, Source: "#!" + loaderScript + " " + hostShell + "\n" + strings.Join(lines, "\n") + "\n"}
}

// loader is a program's dynamic loader: as the program names it, and its link-free path on the host. A static program or a script has the zero loader.
type loader struct{ named, path string }

// start is the shell line that executes a program under a name, with the host's libraries.
func (l loader) start(name, program string) string {
	words := []string{program}
	if l.path != "" {
		libraries := strings.Join([]string{HostPath + filepath.Dir(l.path), HostPath + "/usr/local/lib", HostPath + "/usr/lib"}, ":")
		words = []string{HostPath + l.path, "--library-path", libraries, "--argv0", filepath.Base(name), program}
	}
	return "exec " + shellquote.Join(words...) + ` "$@"`
}

func loaderOf(program string) (l loader, err error) {
	file, err := elf.Open(program)
	if _, other := errors.AsType[*elf.FormatError](err); other || errors.Is(err, io.EOF) {
		return l, nil
	}
	if err != nil {
		return l, err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			named, err := io.ReadAll(segment.Open())
			if err != nil {
				return l, err
			}
			l.named = strings.TrimRight(string(named), "\x00")
			l.path, err = resolve(l.named)
			return l, err
		}
	}
	return l, nil
}
