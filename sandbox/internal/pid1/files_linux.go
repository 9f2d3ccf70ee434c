package pid1

import (
	"errors"
	"path"
	"slices"
	"syscall"
)

func readAll(fd int) ([]byte, error) {
	var data []byte
	for {
		data = slices.Grow(data, 2048)
		n, err := syscall.Read(fd, data[len(data):cap(data)])
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
}

func readFile(name string) ([]byte, error) {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	return readAll(fd)
}

func writeFile(name, content string) error {
	fd, err := syscall.Open(name, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(content))
	return err
}

// create makes an empty file or folder, with its parents, unless name exists.
func create(name string, folder bool) error {
	attempt := func() error {
		if folder {
			return syscall.Mkdir(name, 0o755)
		}
		return syscall.Mknod(name, syscall.S_IFREG|0o644, 0)
	}
	err := attempt()
	if errors.Is(err, syscall.ENOENT) {
		if err = create(path.Dir(name), true); err == nil {
			err = attempt()
		}
	}
	if errors.Is(err, syscall.EEXIST) {
		return nil
	}
	return err
}
