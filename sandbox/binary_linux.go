package sandbox

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const selfPath = "/proc/self/exe"

// openBinary returns the running program in a form that a sandbox's user can execute, wherever it
// lies and whatever has since taken its name. The file stays open.
var openBinary = sync.OnceValues(func() (*os.File, error) {
	self, err := os.Open(selfPath)
	if err != nil {
		return nil, err
	}
	const othersMayRun = 0o005
	if info, err := self.Stat(); err != nil || !isRoot() || info.Mode()&othersMayRun == othersMayRun {
		return self, err
	}
	defer self.Close()
	return memoryFile(self)
})

// binaryEntries put the running program at BinaryPath, from the path that it has now, if it has one.
func binaryEntries(spec Spec) ([]wire.Entry, error) {
	entry := wire.Entry{Kind: wire.Binary, Path: BinaryPath}
	if name, err := filepath.EvalSymlinks(selfPath); err == nil {
		entry.Source = name
	}
	if spec.Image == nil {
		return []wire.Entry{entry}, nil
	}
	l, err := ownLoader()
	if l.path == "" || err != nil {
		return []wire.Entry{entry}, err
	}
	// A build with cgo needs the host's libraries.
	entry.Path = wire.RuntimePath + "/program"
	return []wire.Entry{entry, script(BinaryPath, l.start(BinaryPath, entry.Path))}, nil
}

var ownLoader = sync.OnceValues(func() (loader, error) { return loaderOf(selfPath) })

// memoryFile returns a sealed, executable file with the given content.
func memoryFile(content io.Reader) (*os.File, error) {
	fd, err := unix.MemfdCreate("bailey", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "memfd")
	_, copyErr := io.Copy(file, content)
	_, sealErr := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	if err := errors.Join(copyErr, sealErr); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
