package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestBothForgesMayRenameASharedRepository(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	a.must("repo", "edit", "demo", "--name", "at-home")
	b.must("repo", "edit", "demo", "--name", "copy")
	b.must("task", "open", "copy", "After the renames")
	b.must("repo", "sync", "copy")
	equal(t, "tasks at home", len(rig.JSON[[]api.Task](a.Admin, "task", "list", "at-home")), 1)

	maintainer := b.Human("maintainer")
	b.must("repo", "grant", "copy", maintainer.Name, "maintainer")
	maintainer.Run("repo", "edit", "copy", "--public").Refused("only an admin")

	t.Log("the home reuses the name that the follower asks for")
	a.must("repo", "create", "demo")
	b.Admin.Run("repo", "sync", "copy").Refused("not shared")
	b.must("repo", "follow", "a", "at-home", "--as", "copy")
	b.must("repo", "sync", "copy")
}

func TestARemovedPeersNameGoesToNoOtherForge(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	other := start(t, "b")
	b.must("place", "create", "demo", "fix")
	b.sync()

	a.must("peer", "remove", "b")
	for _, spelling := range []string{"b", "B"} {
		a.Admin.Run("peer", "add", spelling, "ssh://"+other.SSH, "--key", other.key()).Refused("belongs to a removed peer")
	}
	a.Introduce("b", b.Forge)
	a.must("repo", "share", "demo", "b", "writer")

	t.Log("nor does a removed home's, which would be sent the follower's work")
	b.must("peer", "remove", "a")
	b.Admin.Run("peer", "add", "a", "ssh://"+other.SSH, "--key", other.key()).Refused("belongs to a removed peer")
	b.Introduce("a", a.Forge)

	t.Log("the same forge with a new key comes back by --replace")
	a.must("peer", "remove", "b")
	b.Stop()
	key := b.onHost("rotate-key").OK()
	b.Start()
	a.must("peer", "add", "b", "ssh://"+b.SSH, "--key", key, "--replace")
	a.must("repo", "share", "demo", "b", "writer")
	b.must("place", "discard", "demo", "fix")
	b.sync()
	equal(t, "its Place", a.place("b/fix").State, "discarded")
}

func TestAnAdopterGivesAThirdForgesPlacesToNoOther(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	c, other := start(t, "c"), start(t, "c")
	c.follow(a, "writer")
	c.must("place", "create", "demo", "fix")
	c.sync()
	b.sync()
	b.must("repo", "adopt", "demo", "--yes")

	b.Introduce("c", other.Forge)
	b.Admin.Run("repo", "share", "demo", "c", "writer").Refused("belongs to another forge")
	b.Introduce("c", c.Forge, "--replace")
	b.must("repo", "share", "demo", "c", "writer")
}

func TestRotationReplacesActorsKeysAndOldSignaturesVerify(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	for _, s := range []site{b, a} {
		// A record on a follower is replaced by the home's, so this signs a commit, which stays.
		signedBy := func(place string) (fingerprint string) {
			t.Helper()
			c := s.Admin.Clone("demo")
			c.Write(rig.Files{"signers": s.must("repo", "signers", "demo") + "\n"})
			said := c.Git("-c", "gpg.ssh.allowedSignersFile=signers", "log", "-1", "--format=%G? %GS %GK", "origin/"+place).OK()
			fingerprint, good := strings.CutPrefix(said, "G admin@bailey.invalid ")
			if !good {
				t.Fatalf("the signature of %s on %s: %s", place, s.name, said)
			}
			return fingerprint
		}
		before, after := "before-"+s.name, "after-"+s.name
		s.must("run", "start", "demo", before, "--wait", "--", "touch", "one")
		old := signedBy(before)
		s.sync()
		s.Stop()
		s.onHost("rotate-key").OK()
		s.Start()
		s.must("run", "start", "demo", after, "--wait", "--", "touch", "two")
		equal(t, "the earlier signature's key", signedBy(before), old)
		if signedBy(after) == old {
			t.Fatalf("%s still signs for admin with the old key", s.name)
		}
	}
}
