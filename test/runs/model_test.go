package runs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Each may fail, which is as good as any other outcome. F is a path, and N a number.
var randomCommands = []string{
	"echo N >> F", "echo N > F", "rm -rf F; mkdir -p F; echo N > F/in", "rm -rf F; echo N > F", "rm -rf F", "rm -rf F; ln -s a F", "chmod +x F", "mkdir -p e/N",
	`printf 'N\r\n' >> w.bat`, "echo N > x.log; git add -f x.log", "echo p >> .git/info/exclude", "echo N > p",
	"git add F", "git add -A", "git add -N F", "git rm -q --cached F", "git mv F moved", "git checkout -q -- F", "git reset -q",
	"git update-index --assume-unchanged b", "git update-index --no-assume-unchanged b",
	"git commit -qm N", "git commit -qam N", "echo N > a; git commit -qam N", "git commit -q --amend -m N", "git reset -q --hard HEAD~", "git reset -q --soft ORIG_HEAD",
	"git stash -q", "git stash -qu", "git stash pop -q", "git stash apply -q --index",
	"git checkout -qb sideN", "git checkout -q work", "git checkout -q --detach", "git tag -am N tagN", "git branch -f kept",
	"git merge -q main", "git merge -q --no-commit origin/other", "git cherry-pick origin/other~ origin/other", "git revert --no-edit HEAD",
	"git rebase -q main", "git rebase -q --autostash origin/other", "git rebase -q --apply main",
	"git add -A; git rebase --continue || git cherry-pick --continue || git merge --continue", "git rebase --abort || git cherry-pick --abort || git merge --abort",
}

// Fixed names and dates give both sides the same commits.
const sameCommits = `export GIT_EDITOR=true GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_EMAIL=a@example.com
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
`

// lastCommands puts what git knows into a file, and then ends whatever is under way.
const lastCommands = `state=$(git status --porcelain=v2 -uall; git rev-parse HEAD; git stash list; git for-each-ref refs/tags refs/heads/kept 'refs/heads/side*'; find e; ls .git | grep -E 'rebase|sequencer|MERGE_HEAD|PICK')
git rebase --quit; git cherry-pick --quit; git merge --quit; git reset -q; git checkout -qB work
for f in $(grep -rl --exclude-dir=.git '^<<<<<<< ' .); do sed -i 's/^<<<<<<< /< /' $f; done
echo "$state" > state; true
`

func TestARunDeliversTheTreeOfAPlainClone(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"a": "a\n", "b": "b\n", "d/c": "c\n", "w.bat": "w\n", ".gitattributes": "*.bat text eol=crlf\n", ".gitignore": "*.log\n"})
	base := clone.Git("rev-parse", "HEAD").OK()
	for _, branch := range []string{"other", "main"} {
		clone.Git("reset", "--hard", base).OK()
		clone.Commit("Change a", rig.Files{"a": branch + "\n"})
		clone.Commit("Add a file", rig.Files{branch: "new\n"})
		clone.Git("push", "origin", "HEAD:"+branch).OK()
	}
	for seed := range proof.Pick(12, 400) {
		random, place := rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("work", seed)
		const steps = 8
		plainScript, runScript, interrupted, crashes := sameCommits, sameCommits, random.IntN(steps), seed%3 == 0
		for step := range steps {
			var commands string
			for range 3 {
				path := []string{"a", "b", "d", "d/c", "new"}[random.IntN(5)]
				command := strings.ReplaceAll(randomCommands[random.IntN(len(randomCommands))], " -N ", " --intent-to-add ")
				commands += strings.NewReplacer("F", path, "N", fmt.Sprint(random.IntN(1000))).Replace(command) + "\n"
			}
			if plainScript += commands; step == interrupted && crashes {
				commands += "test -e ~/crashed || { touch ~/crashed; echo ready to crash; sleep 600; }"
			}
			if runScript += fmt.Sprintf("bailey step s%d -- sh -s <<'END'\n%s\nEND\n", step, commands); step >= interrupted && !crashes && random.IntN(1+step-interrupted) == 0 {
				runScript += "bailey sleep 1ms\n"
			}
		}
		inPlace := strings.NewReplacer(" work", " "+place)
		clone.Git("push", "origin", base+":refs/heads/"+place).OK()
		id := start(f.Admin, place, "set +e\n"+inPlace.Replace(runScript+lastCommands))
		if crashes {
			awaitOutput(t, f, id, "ready to crash")
			f.Kill()
			f.Start()
		}
		plain := f.Admin.Clone("demo")
		plain.Git("checkout", place).OK()
		rig.Run(t, f.Admin.Command(plain.Dir, "sh", "-c", inPlace.Replace(plainScript+lastCommands))).OK()
		plain.Git("add", "--all").OK()
		await(t, f, id, "succeeded")
		plain.Git("fetch", "origin").OK()
		if diff := plain.Git("diff", plain.Git("write-tree").OK(), "origin/"+place).OK(); diff != "" || t.Failed() {
			t.Fatalf("with the seed %d, this script:\n%s\ndelivers a tree that differs:\n%s", seed, runScript, diff)
		}
	}
}
