package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/layers"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/sandbox"
)

// LayersPort is where the forge serves images while a job opens. No sandbox can reach it.
// The worker writes the name of one of the job's images as a line, and reads its layers.
const LayersPort = 1

// On the forge's own machine, images are cached beside the repositories, since all share them. The forge gives a job only those that its repository may have.
const (
	imagesCache = "images"
	rootsDir    = "roots"
)

// holdImage keeps an image on this worker's disk, unpacked, until the folder is released.
func (w *workspace) holdImage(ctx context.Context, img *image.Image, log io.Writer) (*folder, error) {
	if img.Architecture != runtime.GOARCH {
		return nil, image.Unusable(img.Name, fault.New(fault.Conflict, "it is for an %s processor, and this worker has an %s one", img.Architecture, runtime.GOARCH).
			Hint("an admin must give the workers the same kind of processor as the forge"))
	}
	cache := w.host.Cache(imagesCache)
	if w.host.onNode() {
		cache = w.host.Cache(w.job.Repo)
	}
	f, err := cache.hold(rootsDir, digest(img.Source, img.Digest))
	if err != nil {
		return nil, err
	}
	_, err = f.fillOnce(ctx, func() (seal, error) {
		if _, err := fmt.Fprintf(log, "bailey: pulling the image %s (%.19s)\n", img.Name, img.Digest); err != nil {
			return seal{}, err
		}
		if err := w.unpack(ctx, f, img); err != nil {
			return seal{}, err
		}
		return seal{Synced: f.sync() == nil}, nil // without that, it still serves until the host restarts
	})
	if err != nil {
		f.release(false)
		return nil, err
	}
	return f, nil
}

func (w *workspace) unpack(ctx context.Context, f *folder, img *image.Image) error {
	const hint = "build and push it again; `bailey serve --run-disk` sets the limit on an image's size"
	limit := w.job.Limits.Disk
	room := limit
	for _, layer := range img.Layers {
		if room -= layer.Size; room < 0 {
			return image.Unusable(img.Name, fault.New(fault.Limit, "it is past the limit of %s", humanize.IBytes(uint64(limit))).Hint(hint))
		}
	}
	request, err := json.Marshal(layers.Request{Layers: img.Layers, Limit: limit})
	if err != nil {
		return err
	}
	stream, err := w.dial(LayersPort)
	if err != nil {
		return err
	}
	defer relayed{stream}.Close()
	if _, err := fmt.Fprintln(stream, img.Name); err != nil {
		return err
	}
	var said bytes.Buffer
	result, err := w.execute(ctx, sandbox.Spec{
		Command: []string{sandbox.BinaryPath, layers.Command}, Workspace: f.path(filesDir), Hide: w.host.Hide,
		Stdin: io.MultiReader(bytes.NewReader(append(request, '\n')), stream), Stderr: &said,
		Limits: sandbox.Limits{Disk: 2 * limit, Output: 16 * maxComplaint}, // the command counts for itself, and says more
	}, nil)
	if err == nil && result.ExitCode != 0 {
		why := cmp.Or(result.Message, output.Cut(strings.TrimSpace(said.String()), maxComplaint))
		return image.Unusable(img.Name, fault.New(fault.Invalid, "%s", why).Hint(hint))
	}
	return err
}

// ExpireImages removes the images that no job has used since then, and what a crash has left of others.
func (h *Host) ExpireImages(since time.Time) {
	cache := h.Cache(imagesCache)
	for _, name := range cache.list(scratchDir, time.Time{}) {
		cache.drop(scratchDir, name)
	}
	for _, name := range cache.list(rootsDir, since) {
		cache.drop(rootsDir, name)
	}
}
