package workspace

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sys/unix"
)

const noLinks = unix.O_NOFOLLOW | unix.O_CLOEXEC

// dir is an open folder. All that this package does to a workspace goes through one, a name at a
// time and following no link, so a command that is still running cannot lead it outside.
type dir struct {
	fd       int
	uid, gid int // of the workspace, and so of whatever is made in it
}

func openRoot(path string) (dir, error) {
	d, err := dir{fd: unix.AT_FDCWD}.open(path)
	if err != nil {
		return d, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(d.fd, &stat); err != nil {
		d.close()
		return d, err
	}
	d.uid, d.gid = int(stat.Uid), int(stat.Gid)
	return d, nil
}

func (d dir) close() { unix.Close(d.fd) }

func (d dir) open(name string) (_ dir, err error) {
	d.fd, err = unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|noLinks, 0)
	return d, err
}

// make opens a folder that can be written to, in place of whatever else has its name.
func (d dir) make(name string) (dir, error) {
	sub, err := d.open(name)
	if err == nil {
		return sub, sub.unlock()
	}
	if err := cmp.Or(d.remove(name), unix.Mkdirat(d.fd, name, 0o755), d.own(name)); err != nil {
		return sub, err
	}
	return d.open(name)
}

func (d dir) unlock() error {
	var stat unix.Stat_t
	if err := unix.Fstat(d.fd, &stat); err != nil || stat.Mode&0o700 == 0o700 {
		return err
	}
	return unix.Fchmod(d.fd, uint32(stat.Mode)&0o777|0o700) //nolint:unconvert // it has 16 bits on macOS
}

func (d dir) own(name string) error {
	if d.uid == os.Geteuid() {
		return nil
	}
	return unix.Fchownat(d.fd, name, d.uid, d.gid, unix.AT_SYMLINK_NOFOLLOW)
}

// at calls do in the folder that holds a path, which it reaches with enter.
func (d dir) at(path string, enter func(dir, string) (dir, error), do func(d dir, name string) error) error {
	name, rest, nested := strings.Cut(path, "/")
	if name == "" || name == "." || name == ".." {
		return fs.ErrNotExist
	}
	if !nested {
		return do(d, name)
	}
	sub, err := enter(d, name)
	if err != nil {
		return err
	}
	defer sub.close()
	return sub.at(rest, enter, do)
}

func (d dir) names(buffer []byte) (names []string, err error) {
	for {
		n, err := unix.ReadDirent(d.fd, buffer)
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func (d dir) stat(name string, stat *unix.Stat_t) error {
	return unix.Fstatat(d.fd, name, stat, unix.AT_SYMLINK_NOFOLLOW)
}

// content opens a file, or the target of a link as git stores it. A FIFO cannot make it wait.
func (d dir) content(name string, mode object.Mode) (io.ReadCloser, int64, error) {
	if mode == object.ModeSymlink {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(d.fd, name, target)
		return io.NopCloser(strings.NewReader(string(target[:max(n, 0)]))), int64(n), err
	}
	fd, err := unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_NONBLOCK|noLinks, 0)
	if err != nil {
		return nil, 0, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		unix.Close(fd)
		return nil, 0, cmp.Or(err, fs.ErrNotExist)
	}
	return rawFile(fd), stat.Size, nil
}

// rawFile spares each file of a large tree the system calls with which package os adopts it.
type rawFile int

func (f rawFile) Close() error { return unix.Close(int(f)) }

func (f rawFile) Read(p []byte) (int, error) {
	n, err := unix.Read(int(f), p)
	if n <= 0 && len(p) > 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, err
}

// read returns a file's first limit bytes.
func (d dir) read(path string, limit int64) (data []byte, err error) {
	err = d.at(path, dir.open, func(d dir, name string) error {
		file, _, err := d.content(name, object.ModeFile)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, limit))
		return err
	})
	return data, err
}

// write makes a file or link, in place of whatever has its name.
func (d dir) write(name string, mode object.Mode, content io.Reader) error {
	if err := d.remove(name); err != nil {
		return err
	}
	if mode == object.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
		return cmp.Or(err, unix.Symlinkat(string(target), d.fd, name), d.own(name))
	}
	fd, err := unix.Openat(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|noLinks, uint32(mode)&0o777)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close(), d.own(name))
}

func (d dir) remove(name string) error { return d.removeBelow(name, 2*object.MaxDepth) }

func (d dir) removeBelow(name string, depth int) error {
	err := unix.Unlinkat(d.fd, name, 0)
	if err == nil || errors.Is(err, unix.ENOENT) {
		return nil
	}
	if depth == 0 {
		return object.ErrPathTooLong
	}
	sub, err := d.open(name)
	if err != nil {
		return err
	}
	defer sub.close()
	names, err := sub.names(make([]byte, 4<<10))
	err = cmp.Or(err, sub.unlock())
	for _, child := range names {
		err = cmp.Or(err, sub.removeBelow(child, depth-1))
	}
	return cmp.Or(err, unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR))
}
