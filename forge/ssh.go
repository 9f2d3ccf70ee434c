package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// Git's services.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

var gitPermissions = map[string]access.Permission{uploadPack: access.Read, receivePack: access.Write}

// knowsKey also lets a disabled actor connect, so that it can be told why it is refused.
func (f *Forge) knowsKey(ctx context.Context, fingerprint string) bool {
	if _, isPeer := f.core.PeerByKey(fingerprint); isPeer {
		return true
	}
	_, err := f.core.Accounts.Actors.ActorByKey(ctx, fingerprint)
	return err == nil
}

func (f *Forge) serveSSH(ctx context.Context, s sshd.Session) (exit int) {
	ctx = core.WithCutOff(ctx, s.CutOff)
	if peer, isPeer := f.core.PeerByKey(s.Fingerprint); isPeer {
		return f.servePeer(ctx, peer, s)
	}
	words, err := command.Split(s.Command)
	if err != nil {
		return command.Report(s.Err, err)
	}
	credential := f.core.KeyCredential(s.Fingerprint)
	if len(words) > 0 && words[0] == lfsAuthenticate {
		if err := f.issueTicket(ctx, credential, words, s.Out); err != nil {
			return command.Report(s.Err, err)
		}
		return 0
	}
	service, path := gitService(words)
	if service == "" {
		s.ExpectProgress(false)
		return f.serveCommand(ctx, credential, words, command.Stdio{In: s.In, Out: s.Out, Err: s.Err})
	}
	if _, served := gitPermissions[service]; !served || path == "" {
		return command.Report(s.Err, fault.New(fault.Invalid, "of git's services, the forge has only fetch and push, on a named repository").
			Hint("clone the repository, and work in the clone"))
	}
	err = f.attend(ctx, credential, service, func(ctx context.Context, call ops.Call) error {
		return f.serveGit(ctx, call.Call, service, path, s)
	})
	if err == nil {
		return 0
	}
	if !errors.As(err, new(reported)) {
		command.Report(s.Err, err)
	}
	return 1
}

// serveCommand runs a command line, whatever carried it.
func (f *Forge) serveCommand(ctx context.Context, credential core.Credential, words []string, stdio command.Stdio) (exit int) {
	name := f.operationName(words)
	ctx, warnings := notice.Collect(ctx)
	err := f.attend(ctx, credential, name, func(ctx context.Context, call ops.Call) (err error) {
		if name == mcpCommand {
			exit, err = f.mcpOnStreams(ctx, call, credential, words, stdio)
		} else {
			stdio.In = kept(ctx, fromClient(ctx, stdio.In))
			exit, err = f.table.Execute(ctx, call, words, stdio, mcpTopic)
		}
		return err
	})
	command.ReportWarnings(stdio.Err, warnings)
	if err != nil {
		return command.Report(stdio.Err, err)
	}
	return exit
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

func (f *Forge) serveGit(ctx context.Context, call *core.Call, service, path string, s sshd.Session) error {
	permission := gitPermissions[service]
	if err := call.Authorize(ctx, core.Need{Permission: permission, Repo: path}); err != nil {
		return err
	}
	if typed, _ := accounts.RepoName(path); !strings.EqualFold(typed, call.Repo.Name) { // Authorize has accepted it
		fmt.Fprintf(s.Err, "bailey: %s has been renamed to %[2]s\nhint: before another repository takes the old name, run: git remote set-url origin %s/%[2]s\n",
			typed, call.Repo.Name, call.SSHURL)
	}
	if permission == access.Write {
		if err := gitwire.AdvertisePush(s.Out, call.Repo.Git); err != nil {
			return err
		}
		return f.lanes.transfer(ctx, s.In, func(in io.Reader) error {
			s.ExpectProgress(true)
			return f.receivePush(ctx, call, in, s.Out, s.Err)
		})
	}
	version := gitwire.Version(s.GitProtocol)
	if err := gitwire.AdvertiseFetch(s.Out, call.Repo.Git, version); err != nil {
		return err
	}
	return f.lanes.transfer(ctx, s.In, func(in io.Reader) error {
		// In version 2 no git waits between requests, and a client is silent there for as long as it indexes its clone.
		s.ExpectProgress(version != 2)
		return gitwire.Fetch(ctx, call.Repo.Git, version, false, kept(ctx, in), toClient(ctx, s.Out))
	})
}

// operationName is all of a command line that goes into the log, since its arguments may be secret.
func (f *Forge) operationName(words []string) string {
	if len(words) > 0 && words[0] == mcpCommand {
		return mcpCommand
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--json" })
	for n := min(len(words), 2); n > 0; n-- {
		if op, ok := f.table.Lookup(strings.Join(words[:n], " ")); ok {
			return op.Name
		}
	}
	return "other"
}
