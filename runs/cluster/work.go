package cluster

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

const dialTime = 15 * time.Second

// Work executes the one job that this process has a ticket for. It does not dial again: a job that loses its connection goes to a new worker.
func Work(ctx context.Context, version string, log *slog.Logger) error {
	seed, _ := hex.DecodeString(os.Getenv(ticketVariable))
	forgeKey, _, _, _, keyErr := ssh.ParseAuthorizedKey([]byte(os.Getenv(forgeKeyVariable)))
	nodeDir, forgeID := filepath.Clean(os.Getenv(NodeDirVariable)), os.Getenv(forgeIDVariable)
	if len(seed) != ed25519.SeedSize || keyErr != nil || !filepath.IsAbs(nodeDir) || !filepath.IsLocal(forgeID) {
		return fault.New(fault.Usage, "a worker needs the ticket that a forge gives it").Hint("do not start it by hand: `bailey serve --executor nomad` has the cluster do that")
	}
	host := &worker.Host{Executor: sandbox.Native{}, Name: "the node " + os.Getenv(NodeNameVariable), Dir: filepath.Join(nodeDir, forgeID), Hide: []string{nodeDir}, Log: log}
	if parent := filepath.Dir(nodeDir); parent != "/" {
		host.Hide[0] = parent
	}
	examined := sync.OnceValue(func() error { return examine(ctx, host) })
	go examined() //nolint:errcheck // it is asked again below
	client, err := dial(ctx, os.Getenv(forgeVariable), forgeKey, ed25519.NewKeyFromSeed(seed))
	if err != nil {
		return err
	}
	defer client.Close()
	l, err := openLink(client)
	if err != nil {
		return err
	}
	defer l.stop()
	caches := host.Caches()
	if err := l.send(hello{Version: version, NodeID: os.Getenv(NodeIDVariable), NodeName: os.Getenv(NodeNameVariable), Caches: caches}); err != nil {
		return errUsedTicket
	}
	var w welcome
	if err := l.receive(&w); err != nil {
		return fault.New(fault.Denied, "the forge has refused this worker, whose version is %s", version).Hint("the forge's log has the cause")
	}
	for _, name := range caches {
		if slices.Contains(w.Erase, name) {
			host.Erase(name)
		}
	}
	r, problem := ready{Caches: host.Caches()}, examined()
	if problem == nil {
		problem = findMounts(w.Mounts)
	}
	r.Problem = fault.Send(problem)
	if err := l.send(r); err != nil {
		return err
	}
	if problem != nil {
		_, _ = io.Copy(io.Discard, l) // until the forge has read that
		return problem
	}
	host.Mounts = w.Mounts
	for _, folder := range w.Hide {
		if _, err := os.Stat(folder); err == nil { // no sandbox can show what this user cannot reach
			host.Hide = append(host.Hide, folder)
		}
	}
	host.Serve(struct {
		io.ReadWriter
		io.Closer
	}{l, client})
	host.Trim(w.CacheSize, time.Now().Add(-w.Keep))
	return nil
}

// examine refuses a node on which a job would fail, or have less of a sandbox than on the forge.
func examine(ctx context.Context, host *worker.Host) error {
	if err := os.MkdirAll(host.Dir, 0o700); err != nil {
		return fmt.Errorf("it cannot keep caches: %w", err)
	}
	if disk.Full(host.Dir) {
		host.Trim(0, time.Time{})
	}
	if disk.Full(host.Dir) {
		return fault.New(fault.Conflict, "its disk is full").Hint("free some space for %s", host.Dir)
	}
	if err := refs.FindGit(ctx); err != nil {
		return err
	}
	return host.Executor.Probe(ctx)
}

func findMounts(mounts []string) error {
	for _, folder := range mounts {
		if _, err := os.Stat(folder); err != nil {
			return fault.New(fault.Invalid, "it lacks a folder of --mount: %v", err).Hint("give each node the same toolchains as the forge, at the same paths")
		}
	}
	return nil
}

func dial(ctx context.Context, address string, forgeKey ssh.PublicKey, ticket ed25519.PrivateKey) (*ssh.Client, error) {
	signer, err := ssh.NewSignerFromKey(ticket)
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: dialTime}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fault.New(fault.Conflict, "cannot reach the forge: %v", err).Hint("serve with an --ssh address and a --url that the nodes can reach")
	}
	defer time.AfterFunc(maxSilence, func() { conn.Close() }).Stop()
	config := &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: ssh.FixedHostKey(forgeKey)}
	c, channels, requests, err := ssh.NewClientConn(conn, address, config)
	switch {
	case err == nil:
		return ssh.NewClient(c, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no value for it
		return nil, errUsedTicket
	}
	return nil, fault.New(fault.Denied, "what answers at %s is not this job's forge: %v", address, err).Hint("serve with an --ssh address and a --url that lead to it from the nodes")
}

func openLink(client *ssh.Client) (*link, error) {
	defer time.AfterFunc(maxSilence, func() { client.Close() }).Stop()
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	out, err := session.StdinPipe()
	if err != nil {
		return nil, err
	}
	in, err := session.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := session.Start(Command); err != nil {
		return nil, err
	}
	return newLink(in, out, func(error) { client.Close() }), nil
}
