package sandbox

import (
	"debug/elf"
	"errors"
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
		entry, err := borrow(program)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(entries, func(other wire.Entry) bool { return other.Path == entry.Path }) {
			entries = append(entries, entry)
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
	loader, err := loaderOf(shell)
	if err != nil {
		return nil, err
	}
	start := "#!" + HostPath + loader + " --library-path\n"
	if loader == "" {
		start = "#!" + hostShell + "\nexec \"$@\"\n"
	}
	return append(entries,
		wire.Entry{Kind: wire.Link, Path: hostShell, Source: HostPath + shell},
		wire.Entry{Kind: wire.Link, Path: hostLibraries, Source: HostPath + filepath.Dir(loader)},
		wire.Entry{Kind: wire.Script, Path: loaderScript, Source: start},
		wrapper(BorrowedPath("sh"), loader, HostPath+shell),
		wire.Entry{Kind: wire.Fallback, Path: "/bin/sh", Source: BorrowedPath("sh")},
	), nil
})

func borrow(program string) (wire.Entry, error) {
	file, err := resolve(program)
	if err != nil {
		return wire.Entry{}, unmountable(program, err)
	}
	loader, err := loaderOf(file)
	if err != nil {
		return wire.Entry{}, unmountable(program, err)
	}
	return wrapper(BorrowedPath(program), loader, HostPath+file), nil
}

// wrapper is a script that starts a program, through a loader of the host's if it needs one.
func wrapper(name, loader, program string) wire.Entry {
	words := []string{program}
	if loader != "" {
		libraries := strings.Join([]string{HostPath + filepath.Dir(loader), HostPath + "/usr/local/lib", HostPath + "/usr/lib"}, ":")
		words = []string{HostPath + loader, "--library-path", libraries, "--argv0", filepath.Base(name), program}
	}
	return wire.Entry{Kind: wire.Script, Path: name, Source: "#!" + loaderScript + " " + hostShell + "\nexec " + shellquote.Join(words...) + " \"$@\"\n"}
}

// loaderOf returns the link-free path of a program's dynamic loader, or "" for a static program or a script.
func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if _, other := errors.AsType[*elf.FormatError](err); other || errors.Is(err, io.EOF) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			if err != nil {
				return "", err
			}
			return resolve(strings.TrimRight(string(name), "\x00"))
		}
	}
	return "", nil
}
