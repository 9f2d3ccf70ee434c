package pid1

import (
	"errors"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// These stand in for package os, which pid1 cannot import.

func readAll(fd int) ([]byte, error) {
	var data []byte
	for {
		data = slices.Grow(data, 2048)
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
}

func readFile(name string) (string, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	data, err := readAll(fd)
	return string(data), err
}

func writeFile(name, content string) error {
	fd, err := unix.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(content))
	return err
}

// create makes an empty file or folder, with its parents, unless name exists.
func create(name string, folder bool) error {
	attempt := func() error {
		if folder {
			return unix.Mkdir(name, 0o755)
		}
		return unix.Mknod(name, unix.S_IFREG|0o644, 0)
	}
	err := attempt()
	if errors.Is(err, unix.ENOENT) {
		if err = create(path.Dir(name), true); err == nil {
			err = attempt()
		}
	}
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

func errnoOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}
