// Package layers unpacks the layers of an OCI image into one folder.
//
// A worker starts `bailey unpack-layers` in a sandbox whose workspace is that folder. So the files get the sandboxes' user
// whatever a layer says, and nothing is unpacked with the server's rights.
package layers

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bailey-forge/bailey/sandbox"
)

// Command is the word that makes the program read a [Request] as one line of JSON, and then the layers, from standard input.
const Command = "unpack-layers"

// Request describes the layers that follow it, from the lowest up.
type Request struct {
	Layers []Layer
	Limit  int64 // on the bytes of all of them, unpacked
}

// Layer is a tar archive, as a registry stores it.
type Layer struct {
	Digest string // sha256:HEX
	Size   int64
}

// maxZstdWindow bounds the memory that a layer can ask for.
const maxZstdWindow = 256 << 20

// This runs before most of the program's other packages initialise.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Command {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve() error {
	in := bufio.NewReaderSize(os.Stdin, 256<<10)
	line, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	var r Request
	if err := json.Unmarshal(line, &r); err != nil {
		return err
	}
	return r.unpack(sandbox.WorkspacePath, in)
}

func (r Request) unpack(dir string, in io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	t := &tree{root: root, room: r.Limit}
	for i, layer := range r.Layers {
		switch err := t.addLayer(layer, in); {
		case errors.Is(err, errTooLarge):
			return fmt.Errorf("it expands past the limit of %s", humanize.IBytes(uint64(r.Limit)))
		case err != nil:
			return fmt.Errorf("layer %d (%.19s) is corrupt: %w", i+1, layer.Digest, err)
		}
	}
	return nil
}

func (t *tree) addLayer(layer Layer, in io.Reader) error {
	hash := sha256.New()
	stored := bufio.NewReader(io.TeeReader(io.LimitReader(in, layer.Size), hash))
	plain, err := decompress(stored)
	if err != nil {
		return err
	}
	defer plain.Close()
	// The tree counts files. This also bounds headers, which leave none.
	bounded := &io.LimitedReader{R: plain, N: t.room}
	if err = t.addArchive(tar.NewReader(bounded)); bounded.N <= 0 {
		return errTooLarge
	}
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, stored); err != nil {
		return err
	}
	if fmt.Sprintf("sha256:%x", hash.Sum(nil)) != layer.Digest {
		return errors.New("its bytes do not match its digest")
	}
	return nil
}

// decompress goes by the first bytes, as other runtimes do, since manifests often misname the compression.
func decompress(stored *bufio.Reader) (io.ReadCloser, error) {
	start, _ := stored.Peek(4) // a shorter layer is not compressed
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(stored)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		// With more goroutines it would read ahead while the caller reads the rest.
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(stored), nil
}
