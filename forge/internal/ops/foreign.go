package ops

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/internal/text"
)

func foreignOps() []op {
	printMirrors := table("URL SYNCED WITHHELD MISSING-LFS FAULT", func(m api.Mirror) []string {
		return []string{m.URL, when(m.Synced), strings.Join(m.Withheld, ","), strconv.Itoa(m.MissingLFS), m.Fault}
	})
	return []op{
		Handle(api.RepoImportOp, Call.repoImport, func(w *command.Printer, r api.Repo) {
			w.Line("Imported %s. Its trunk is %s, and its URL is %s.", r.Name, r.Trunk, r.URL)
			if r.MissingLFS > 0 {
				w.Line("LFS objects that the other host did not have: %d. Whoever has them can send them with: git lfs push --all %s", r.MissingLFS, r.URL)
			}
		}),
		Handle(api.RepoMirrorOp, Call.repoMirror, func(w *command.Printer, m api.Mirror) { printMirrors(w, []api.Mirror{m}) }),
		Handle(api.RepoMirrorsOp, func(c Call, _ context.Context, _ api.InRepo) ([]api.Mirror, error) { return c.mirrors(), nil }, printMirrors),
		Handle(api.RepoUnmirrorOp, Call.repoUnmirror, printMirrors),
	}
}

func (c Call) mirrors() []api.Mirror {
	list := c.Repo.Mirrors()
	for i := range list {
		list[i].Fault = c.named(list[i].Fault)
	}
	return list
}

func (c Call) remote(ctx context.Context, in api.ForeignRepo) (foreign.Remote, error) {
	address, password, err := foreign.Parse(in.URL)
	if err != nil {
		return foreign.Remote{}, err
	}
	return c.RemoteFor(ctx, c.Account, address, cmp.Or(strings.TrimSpace(in.Token), password), strings.TrimSpace(in.HostKey))
}

func (c Call) repoImport(ctx context.Context, in api.RepoImport) (api.Repo, error) {
	name, err := accounts.RepoName(in.Name)
	if err != nil {
		return api.Repo{}, err
	}
	remote, err := c.remote(ctx, in.ForeignRepo)
	if err != nil {
		return api.Repo{}, err
	}
	missing, err := c.ImportRepo(ctx, name, in.Public, remote, hostProgress{cmp.Or(command.Live(ctx), io.Discard)})
	if err != nil {
		return api.Repo{}, err
	}
	imported, err := c.describeRepo(ctx, c.Repo.Listed())
	imported.MissingLFS = missing
	return imported, err
}

// hostProgress keeps another host's words from steering the terminal, except to redraw a line.
type hostProgress struct{ to io.Writer }

func (p hostProgress) Write(said []byte) (int, error) {
	var safe []string
	for part := range bytes.SplitSeq(said, []byte("\r")) {
		safe = append(safe, text.Block(string(part)))
	}
	_, err := io.WriteString(p.to, strings.Join(safe, "\r"))
	return len(said), err
}

func (c Call) repoMirror(ctx context.Context, in api.RepoMirror) (api.Mirror, error) {
	remote, err := c.remote(ctx, in.ForeignRepo)
	if err != nil {
		return api.Mirror{}, err
	}
	return c.SetMirror(ctx, remote, in.Force)
}

func (c Call) repoUnmirror(ctx context.Context, in api.RepoUnmirror) ([]api.Mirror, error) {
	address, _, err := foreign.Parse(in.URL)
	if err == nil {
		err = c.RemoveMirror(ctx, address.String())
	}
	return c.mirrors(), err
}
