package gitwire

import (
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Git's services for a fetch and for a push.
const (
	UploadPack  = "git-upload-pack"
	ReceivePack = "git-receive-pack"
)

const (
	head = "HEAD"
	// maxBehind is how many commits a clone's trunk may be behind, for a push to leave out the history that it shares.
	maxBehind = 1024
)

// landmarks depend only on a commit, so all repositories share them.
var landmarks = memo.New[object.ID](256<<10, func(marks []object.ID) int { return len(marks) * len(object.ID{}) })

// What every git since 2.39 can do. `git upload-pack` is not asked, since it is not running yet.
const (
	pushCapabilities  = "report-status delete-refs side-band-64k quiet atomic ofs-delta push-options " + format + " " + agent
	fetchCapabilities = "multi_ack multi_ack_detailed thin-pack side-band side-band-64k ofs-delta shallow deepen-since deepen-not " +
		"deepen-relative no-progress include-tag allow-tip-sha1-in-want allow-reachable-sha1-in-want filter " + format + " " + agent
)

// Source is a repository that is fetched from.
type Source struct {
	*refs.Repo
	Protects func(branch string) bool
}

// hides reports whether a ref is a Place's branch with a tag's name, which `git clone --branch` would take in place of the tag.
func (s Source) hides(at *refs.Snapshot, ref string) bool {
	branch, isBranch := strings.CutPrefix(ref, refs.Heads)
	return isBranch && !at.Get(refs.Tags+branch).IsZero() && branch != at.Trunk() && !s.Protects(branch)
}

// AdvertisePush opens a push.
func AdvertisePush(out io.Writer, repo *refs.Repo) error {
	a := advertisement{writer: newWriter(out), capabilities: pushCapabilities}
	at := repo.Snapshot()
	for name, id := range at.Visible("") {
		a.ref(name, id)
	}
	// Git leaves out only what a listed commit reaches, and only if it has that commit. So a clone that has not
	// fetched since the trunk moved would send all of history.
	marks, err := landmarks.Get(at.TrunkTip(), func() ([]object.ID, error) { return repo.History().Landmarks(at.TrunkTip(), maxBehind) })
	if err != nil {
		return err
	}
	for _, id := range marks {
		a.ref(".have", id)
	}
	return a.end()
}

// AdvertiseFetch opens a fetch.
func AdvertiseFetch(out io.Writer, repo Source, version int) error {
	w := newWriter(out)
	if version == 2 {
		for _, line := range []string{"version 2", agent, "ls-refs=unborn", "fetch=shallow wait-for-done filter", "server-option", format} {
			w.line(line)
		}
		return w.flush()
	}
	at := repo.Snapshot()
	a := advertisement{writer: w, capabilities: fetchCapabilities}
	if tip := at.TrunkTip(); !tip.IsZero() {
		a.capabilities += " symref=HEAD:" + refs.Heads + at.Trunk()
		a.ref(head, tip)
	}
	for name, id := range at.Visible("") {
		if repo.hides(at, name) {
			continue
		}
		a.ref(name, id)
		if target, err := repo.PeelTag(name, id); err != nil {
			return err
		} else if target != id {
			a.ref(name+"^{}", target)
		}
	}
	return a.end()
}

// advertisement is version 0's list of refs, whose first line carries the capabilities.
type advertisement struct {
	writer
	capabilities string
}

func (a *advertisement) ref(name string, id object.ID) {
	if a.capabilities != "" {
		name, a.capabilities = name+"\x00"+a.capabilities, ""
	}
	a.line(id.String() + " " + name)
}

func (a *advertisement) end() error {
	if a.capabilities != "" {
		a.ref("capabilities^{}", object.ID{})
	}
	return a.flush()
}

// listRefs answers version 2's ls-refs. Hidden refs are listed only under a prefix that names them.
func listRefs(out io.Writer, repo Source, arguments []string) error {
	at, w := repo.Snapshot(), newWriter(out)
	prefixes, peel := prefixesOf(arguments), slices.Contains(arguments, "peel")
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(head, prefix) }) {
		listHead(w, at, arguments)
	}
	listed := "\x00"
	for _, prefix := range prefixes {
		list := at.Visible
		if strings.HasPrefix(prefix, refs.Hidden) {
			list = at.Under
		}
		// Sorted, a prefix comes right after the shorter one that covers it.
		if strings.HasPrefix(prefix, listed) && strings.HasPrefix(prefix, refs.Hidden) == strings.HasPrefix(listed, refs.Hidden) {
			continue
		}
		listed = prefix
		for name, id := range list(prefix) {
			if repo.hides(at, name) && !asksForBranch(prefixes, name) {
				continue
			}
			line := id.String() + " " + name
			if peel {
				if target, err := repo.PeelTag(name, id); err != nil {
					return err
				} else if target != id {
					line += " peeled:" + target.String()
				}
			}
			w.line(line)
		}
	}
	return w.flush()
}

// asksForBranch reports whether a client has named a branch in full. Given a short name, git asks for the tag as well.
func asksForBranch(prefixes []string, ref string) bool {
	return slices.Contains(prefixes, ref) && !slices.Contains(prefixes, refs.Tags+strings.TrimPrefix(ref, refs.Heads))
}

// prefixesOf sorts the prefixes that a client asks for, the hidden ones last.
func prefixesOf(arguments []string) []string {
	var visible, hidden []string
	for _, argument := range arguments {
		if prefix, ok := strings.CutPrefix(argument, "ref-prefix "); ok && strings.HasPrefix(prefix, refs.Hidden) {
			hidden = append(hidden, prefix)
		} else if ok {
			visible = append(visible, prefix)
		}
	}
	if len(visible)+len(hidden) == 0 {
		return []string{""}
	}
	slices.Sort(visible)
	slices.Sort(hidden)
	return append(visible, hidden...)
}

func listHead(w writer, at *refs.Snapshot, arguments []string) {
	var target string
	if slices.Contains(arguments, "symrefs") {
		target = " symref-target:" + refs.Heads + at.Trunk()
	}
	if tip := at.TrunkTip(); !tip.IsZero() {
		w.line(tip.String() + " HEAD" + target)
	} else if target != "" && slices.Contains(arguments, "unborn") {
		w.line("unborn HEAD" + target)
	}
}
