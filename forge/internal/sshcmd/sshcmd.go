// Package sshcmd sends the command of an SSH session to what serves it: git, LFS, the command line, federation or the cluster.
package sshcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/cmdline"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/gitservice"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/lfsapi"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/cluster"
)

// Handler is what an SSH server gives its sessions to.
type Handler struct {
	Calls    *dispatch.Dispatcher
	Commands cmdline.Runner
	Pushes   gitservice.Receiver
	LFS      *lfsapi.Server
	Peers    Peers
	Cluster  *cluster.Cluster // nil if the forge has none
	// ActorByKey fails for a key that no actor has.
	ActorByKey func(ctx context.Context, fingerprint string) (accounts.Actor, error)
	Stopping   context.Context // ends when shutdown begins
	SSHURL     string
	Log        *slog.Logger
}

// Knows reports whether a key may connect. It also lets a disabled actor connect, so that it can be told why it is refused.
func (h Handler) Knows(ctx context.Context, fingerprint string) bool {
	if _, isPeer := h.Peers.PeerByKey(fingerprint); isPeer || (h.Cluster != nil && h.Cluster.Expects(fingerprint)) {
		return true
	}
	_, err := h.ActorByKey(ctx, fingerprint)
	return err == nil
}

// Serve returns the exit status.
func (h Handler) Serve(ctx context.Context, s sshd.Session) (exit int) {
	ctx = host.WithCutOff(ctx, s.CutOff)
	if peer, isPeer := h.Peers.PeerByKey(s.Fingerprint); isPeer {
		return h.servePeer(ctx, peer, s)
	}
	// A ticket is no actor's key, so whatever else it asks for is refused below.
	if s.Command == cluster.Command && h.Cluster != nil {
		if err := h.Cluster.Serve(ctx, s.Fingerprint, s.In, s.Out, s.CutOff); err != nil {
			return command.Report(s.Err, err)
		}
		return 0
	}
	words, err := command.Split(s.Command)
	if err != nil {
		return command.Report(s.Err, err)
	}
	credential := h.Calls.KeyCredential(s.Fingerprint)
	if len(words) > 0 && words[0] == lfsapi.Authenticate {
		if err := h.LFS.IssueTicket(ctx, credential, words, s.Out); err != nil {
			return command.Report(s.Err, err)
		}
		return 0
	}
	service, path := gitService(words)
	if service == "" {
		s.ExpectProgress(false)
		ctx, interrupt := context.WithCancelCause(ctx)
		defer interrupt(nil)
		return h.Commands.Run(ctx, credential, words, stdioOf(ctx, s, interrupt))
	}
	if s.Terminal != nil {
		return command.Report(screen{s.Err}, errTerminal)
	}
	if _, served := gitservice.Permissions[service]; !served && service != gitwire.UploadArchive || path == "" {
		return command.Report(s.Err, fault.New(fault.Invalid, "of git's services, the forge has only fetch, push and archive, on a named repository").
			Hint("clone the repository, and work in the clone"))
	}
	err = h.Calls.Do(ctx, credential, service, func(ctx context.Context, call *host.Call) error {
		return h.serveGit(ctx, call, service, path, s)
	})
	if err == nil {
		return 0
	}
	if !errors.As(err, new(gitservice.Reported)) {
		command.Report(s.Err, err)
	}
	return 1
}

// gitService recognises both spellings: git-upload-pack PATH, and git upload-pack PATH.
func gitService(words []string) (service, path string) {
	if len(words) == 3 && words[0] == "git" {
		words = []string{"git-" + words[1], words[2]}
	}
	if len(words) == 2 && strings.HasPrefix(words[0], "git-") {
		return words[0], words[1]
	}
	return "", ""
}

func (h Handler) serveGit(ctx context.Context, call *host.Call, service, path string, s sshd.Session) error {
	permission := cmp.Or(gitservice.Permissions[service], access.Read)
	if err := call.Authorize(ctx, host.Need{Permission: permission, Repo: path}); err != nil {
		return err
	}
	if typed, _ := accounts.RepoName(path); !strings.EqualFold(typed, call.Repo.Name) { // Authorize has accepted it
		fmt.Fprintf(s.Err, "bailey: %s has been renamed to %[2]s\nhint: before another repository takes the old name, run: git remote set-url origin %s/%[2]s\n",
			typed, call.Repo.Name, h.SSHURL)
	}
	if service == gitwire.UploadArchive {
		return admission.Transfer(ctx, s.In, func(in io.Reader) error {
			s.ExpectProgress(true)
			return gitwire.Archive(ctx, call.Repo.Git, admission.InMemory(ctx, in), admission.ToClient(ctx, s.Out))
		})
	}
	if permission == access.Write {
		if err := gitwire.AdvertisePush(s.Out, call.Repo.Git); err != nil {
			return err
		}
		return admission.Transfer(ctx, s.In, func(in io.Reader) error {
			s.ExpectProgress(true)
			return h.Pushes.Receive(ctx, call, in, s.Out, s.Err)
		})
	}
	version := gitwire.Version(s.GitProtocol)
	source := gitwire.Source{Repo: call.Repo.Git, Protects: call.Repo.Protects}
	if err := gitwire.AdvertiseFetch(s.Out, source, version); err != nil {
		return err
	}
	return admission.Transfer(ctx, s.In, func(in io.Reader) error {
		// In version 2 no git waits between requests, and a client is silent there for as long as it indexes its clone.
		s.ExpectProgress(version != 2)
		return gitwire.Fetch(ctx, source, version, false, admission.InMemory(ctx, in), admission.ToClient(ctx, s.Out))
	})
}
