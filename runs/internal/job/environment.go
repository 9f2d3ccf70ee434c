package job

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

// Images are those of one environment, each of which the repository has just proved its access to.
type Images []image.Remote

// ResolveImages takes the digest of each image from pins, or else from its registry.
func (c Config) ResolveImages(ctx context.Context, e policy.Environment, pins []image.Pin) (all Images, err error) {
	for _, name := range e.Images() {
		pin := image.Pin{Name: name}
		if i := slices.IndexFunc(pins, func(p image.Pin) bool { return p.Name == name }); i >= 0 {
			pin = pins[i]
		}
		remote, err := c.Images.Resolve(ctx, pin)
		if err != nil {
			return nil, err
		}
		all = append(all, remote)
	}
	return all, nil
}

// Pins is what a record says of the images.
func (all Images) Pins() (pins []image.Pin) {
	for _, remote := range all {
		pins = append(pins, remote.Pin)
	}
	return pins
}

// environment describes the policy's environment to a worker.
func (all Images) environment(stated policy.Environment) (worker.Environment, error) {
	e := worker.Environment{Image: stated.Image, Services: stated.Services, Images: map[string]*image.Image{}}
	for _, remote := range all {
		e.Images[remote.Name] = &remote.Image
	}
	for _, pair := range stated.Env {
		if folders, ok := strings.CutPrefix(pair, "PATH="); ok { // steps and harnesses need the bailey command
			pair = "PATH=" + path.Dir(sandbox.BinaryPath) + ":" + folders
			if e.Image != "" { // and the programs that it lacks
				pair += ":" + path.Dir(sandbox.BorrowedPath("sh"))
			}
		}
		e.Env = append(e.Env, pair)
	}
	for _, service := range e.Services {
		if service.Run == "" && len(e.Images[service.Image].Command) == 0 {
			return e, image.Unusable(service.Image, fault.New(fault.Invalid, "it has no command for the service %s to run", service.Name).
				Hint("give the service a run key in %s", policy.Path))
		}
	}
	return e, nil
}

// supply serves the images' layers to a worker while open lasts. A worker sees only that layers have broken off,
// so the registry's error takes the place of open's.
func (all Images) supply(ctx context.Context, client *worker.Client, open func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	var failed error
	stop := client.Serve(worker.LayersPort, func(l net.Listener) {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			if err := all.send(ctx, conn); ctx.Err() == nil && errors.As(err, new(image.Error)) {
				failed = err
			}
			conn.Close()
		}
	})
	err := open()
	cancel()
	if stop(); err != nil && failed != nil {
		return failed
	}
	return err
}

func (all Images) send(ctx context.Context, conn net.Conn) error {
	const longestName = 1 << 10
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	name, err := bufio.NewReader(io.LimitReader(conn, longestName)).ReadString('\n')
	for _, remote := range all {
		if remote.Name+"\n" == name {
			return remote.WriteLayers(ctx, conn)
		}
	}
	return err
}
