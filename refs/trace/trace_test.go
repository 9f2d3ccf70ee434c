package trace

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// names would each mean something else to git if it took them for options or patterns, or would need quoting.
var names = []string{"a.txt", "b.txt", "*.txt", "-n", ":x", "src/c.go", "src/d \"é\"\t.go", "src/deep/e.go", "src.go", "lib/f.go", "lib/\xff.go"}

// files maps paths to lines.
type files map[string][]string

// history writes a random history for git fast-import.
type history struct {
	*rand.Rand
	stream   strings.Builder
	contents []files
}

// add makes a commit that edits, adds, deletes or renames a file. A merge takes each file from either parent, or mixes the two.
func (h *history) add() {
	n, content := len(h.contents), files{}
	var parents []int
	if n > 0 {
		parents = []int{max(n-1-h.IntN(2), 0)}
		content = maps.Clone(h.contents[parents[0]])
	}
	if other := n - 1 - h.IntN(4); other >= 0 && other != parents[0] && h.IntN(3) == 0 {
		parents = append(parents, other)
		for _, name := range names {
			if theirs, ours := h.contents[other][name], content[name]; theirs != nil && h.IntN(3) > 0 {
				content[name] = slices.Concat(ours[:len(ours)/2*h.IntN(2)], theirs)
			}
		}
	}
	for range 3 - len(parents) {
		h.change(content, n)
	}
	author := h.IntN(3)
	fmt.Fprintf(&h.stream, "commit refs/heads/main\nmark :%d\nauthor Author %d <a%d@example.com> %d +0000\ncommitter C <c@example.com> %d +0000\ndata 0\n",
		n+1, author, author, n, 1_000_000_000+10*n-h.IntN(25))
	for i, parent := range parents {
		fmt.Fprintf(&h.stream, "%s :%d\n", []string{"from", "merge"}[i], parent+1)
	}
	h.stream.WriteString("deleteall\n")
	for _, name := range slices.Sorted(maps.Keys(content)) {
		fmt.Fprintf(&h.stream, "M 100644 inline %s\ndata <<END\n%sEND\n", name, strings.Join(content[name], ""))
	}
	h.contents = append(h.contents, content)
}

func (h *history) change(content files, n int) {
	name, other := names[h.IntN(len(names))], names[h.IntN(len(names))]
	line := func() string {
		return fmt.Sprintf("%s %d of commit %d\n", []string{"word", "Word", "Ünï"}[h.IntN(3)], h.IntN(1000), n)
	}
	switch lines := content[name]; {
	case lines == nil:
		for range 12 {
			content[name] = append(content[name], line())
		}
	case h.IntN(15) == 0:
		delete(content, name)
	default:
		at := h.IntN(len(lines))
		content[name] = slices.Concat(lines[:at], []string{line()}, lines[at+h.IntN(2):])
		if content[other] == nil && h.IntN(2) == 0 {
			content[other] = content[name]
			delete(content, name)
		}
	}
}

// subject is a Tracer, and stock git in the same repository.
type subject struct {
	*Tracer
	git gittest.Dir
	tip object.ID
}

type stored struct{ *odb.Dir }

func (s stored) History() *object.History { return object.NewHistory(s.Dir, object.NoTrunk) }

func open(t testing.TB, git gittest.Dir) *subject {
	objects := gittest.Must(odb.Open(filepath.Join(string(git), "objects"), odb.NewCache(4<<20)))
	t.Cleanup(func() { objects.Close() })
	s := &subject{git: git, tip: git.IDs(t, "", "rev-parse", "HEAD")[0]}
	s.Tracer = New(gittest.Must(gitexec.Find(t.Context())), string(git), t.TempDir(), stored{objects}, func() object.ID { return s.tip })
	return s
}

func (s *subject) ask(t testing.TB, args ...string) string {
	t.Helper()
	return s.git.Git(t, "", append([]string{"--literal-pathspecs", "-c", "core.commitGraph=false"}, args...)...)
}

func (s *subject) paths(t testing.TB, commit object.ID) []string {
	return strings.FieldsFunc(s.ask(t, "ls-tree", "-r", "-z", "--name-only", commit.String()), func(r rune) bool { return r == 0 })
}

// ignoring gives the arguments with which stock git passes over the trunk's ignored commits.
func (s *subject) ignoring(t testing.TB) []string {
	list, err := s.git.Command("", "show", s.tip.String()+":"+ignoreRevsFile).Output()
	if err != nil {
		return nil
	}
	file := filepath.Join(t.TempDir(), "ignored")
	if err := os.WriteFile(file, list, 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"--ignore-revs-file", file}
}

func (s *subject) compareBlame(t testing.TB, file Version, ignoring []string) {
	t.Helper()
	var want, got []string
	for line := range strings.Lines(s.ask(t, slices.Concat([]string{"blame", "--line-porcelain"}, ignoring, []string{file.Commit.String(), "--", file.Path})...)) {
		switch word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); {
		case len(word) == 40 && word[0] != '\t':
			want = append(want, word+" "+strings.Fields(rest)[0])
		case word == "author" || word == "author-mail" || word == "filename":
			want[len(want)-1] += " " + unquote(rest)
		case word == "previous":
			want[len(want)-1] += " " + rest[:40]
		}
	}
	for _, o := range gittest.Must(s.Blame(t.Context(), file, 0, 0)) {
		author := gittest.Must(object.ReadCommit(s.src, o.Commit)).Author
		written := Contact{author.Name, author.Email}
		proper := gittest.Must(s.Mailmap(t.Context(), []Contact{written}))[written]
		line := fmt.Sprintf("%s %d %s <%s> %s %s", o.Commit, o.Line, proper.Name, proper.Email, o.Previous.Commit, o.Path)
		got = append(got, strings.Replace(line, " "+object.ID{}.String(), "", 1))
	}
	equal(t, fmt.Sprintf("the blame of %q at %s", file.Path, file.Commit), got, want)
}

func (s *subject) compareLog(t testing.TB, name string, follow bool) {
	t.Helper()
	const most = 40
	args := []string{"log", "--format=%H", fmt.Sprint("--max-count=", most), s.tip.String()}
	if follow {
		args = append(args, "--follow")
	}
	var got []string
	for _, part := range [][2]int{{0, 2}, {2, most - 2}} {
		for _, l := range gittest.Must(s.Log(t.Context(), LogQuery{Tip: s.tip, Path: name, Follow: follow, Skip: part[0], Count: part[1]})) {
			if got = append(got, l.Commit.String()); follow && l.Path == "" {
				t.Errorf("the log of %q has no path at %s", name, l.Commit)
			}
		}
	}
	equal(t, fmt.Sprintf("the log of %q", name), got, strings.Fields(s.ask(t, append(args, "--", name)...)))
}

func (s *subject) compareRange(t testing.TB, tip, after object.ID) {
	t.Helper()
	older := s.ask(t, "rev-list", after.String())
	want := slices.DeleteFunc(strings.Fields(s.ask(t, "rev-list", tip.String())), func(id string) bool { return strings.Contains(older, id) })
	var got []string
	for _, l := range gittest.Must(s.Log(t.Context(), LogQuery{Tip: tip, After: after, Count: maxNumber})) {
		got = append(got, l.Commit.String())
	}
	equal(t, "a range", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// compareFolder interrupts the search again and again.
func (s *subject) compareFolder(t testing.TB, folder Version) {
	t.Helper()
	var entries []string
	for _, e := range gittest.Must(object.ReadTree(s.src, gittest.Must(s.folderAt(folder.Commit, folder.Path)).tree)) {
		entries = append(entries, e.Name)
	}
	var found Changes
	for len(found) < len(entries) {
		found = gittest.Must(s.LastChanges(t.Context(), folder, entries, time.Now().Add(100*time.Microsecond)))
	}
	for _, name := range entries[:min(len(entries), 40)] {
		equal(t, fmt.Sprintf("the last change of %q in %v", name, folder), []string{found[name].String()},
			strings.Fields(s.ask(t, "log", "-1", "--format=%H", folder.Commit.String(), "--", path.Join(folder.Path, name))))
	}
}

func (s *subject) compareGrep(t testing.TB, q GrepQuery, args ...string) {
	t.Helper()
	c := s.git.Command("", slices.Concat([]string{"grep", "-znI"}, args, []string{"-e", q.Pattern, s.tip.String(), "--"}, strings.Fields(q.Path))...)
	c.Env = append(c.Env, "LC_ALL=C.UTF-8")
	out, _ := c.Output() // it fails if nothing matches
	var got []string
	q.Commit = s.tip
	for _, part := range [][2]int{{0, 3}, {3, maxNumber}} {
		q.Skip, q.Count = part[0], part[1]
		for _, m := range gittest.Must(s.Grep(t.Context(), q)) {
			got = append(got, fmt.Sprintf("%s:%s\x00%d\x00%s, and %d more", s.tip, m.Path, m.Line, m.Text, m.Cut))
		}
	}
	var want []string
	for line := range strings.Lines(string(out)) {
		end := min(len(line)-1, strings.LastIndexByte(line, 0)+1+maxMatchText)
		want = append(want, fmt.Sprintf("%s, and %d more", line[:end], len(line)-1-end))
	}
	equal(t, fmt.Sprintf("the lines with %q", q.Pattern), got, want)
}

// compareChange compares a commit's files, their renames and their added and deleted lines with `git show --numstat`.
func (s *subject) compareChange(t testing.TB, id object.ID) {
	t.Helper()
	var got, want []string
	commit := gittest.Must(object.ReadCommit(s.src, id))
	for _, f := range s.files(t, commit) {
		c := gittest.Must(f.Compare(t.Context(), s.src, false))
		got = append(got, fmt.Sprintf("%q %q +%d -%d", f.OldPath, f.Path, c.Added, c.Deleted))
	}
	fields := strings.Split(s.ask(t, "show", "--format=", "--numstat", "-z", "--diff-merges=first-parent", id.String()), "\x00")
	for ; len(fields) > 1; fields = fields[1:] {
		var added, deleted int
		_, _ = fmt.Sscan(fields[0], &added, &deleted) // a binary file has dashes
		oldPath := strings.SplitN(fields[0], "\t", 3)[2]
		path := oldPath
		if path == "" {
			oldPath, path, fields = fields[1], fields[2], fields[2:]
		}
		want = append(want, fmt.Sprintf("%q %q +%d -%d", oldPath, path, added, deleted))
	}
	equal(t, "the change of "+id.String(), slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (s *subject) files(t testing.TB, commit object.Commit) []diff.File {
	src := struct {
		object.Source
		*Tracer
	}{s.src, s.Tracer}
	return gittest.Must(diff.Files(t.Context(), src, gittest.Must(object.TreeOf(s.src, commit.FirstParent())), commit.Tree))
}

func equal(t testing.TB, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Errorf("%s differs from git's at item %d: %q, not %q", what, i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
			return
		}
	}
}

// commitFiles adds a commit to main.
func commitFiles(t testing.TB, git gittest.Dir, content map[string]string, deleted ...string) {
	stream := "commit refs/heads/main\ncommitter C <c@example.com> 2000000000 +0000\ndata 0\n"
	if git.Command("", "rev-parse", "--verify", "main").Run() == nil {
		stream += "from refs/heads/main^0\n"
	}
	for name, text := range content {
		stream += fmt.Sprintf("M 100644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	for _, name := range deleted {
		stream += "D " + name + "\n"
	}
	git.Git(t, stream, "fast-import", "--quiet")
}

func TestAnswersAsGitDoesOnRandomHistories(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h, git := history{Rand: rand.New(rand.NewPCG(seed, 0))}, gittest.Init(t, t.TempDir())
			for range 50 {
				h.add()
			}
			git.Git(t, h.stream.String(), "fast-import", "--quiet", "--force")
			commits := git.IDs(t, "", "rev-list", "--reverse", "--topo-order", "main")
			commitFiles(t, git, map[string]string{
				".mailmap":     "Proper Name <proper@example.com> <a1@example.com>\n",
				ignoreRevsFile: fmt.Sprintf("# reformatted\n%s\n%s # too\n", commits[len(commits)/2], commits[len(commits)-3]),
			})
			if seed%2 == 0 {
				git.Git(t, "", "commit-graph", "write", "--reachable", "--changed-paths")
			}
			s := open(t, git)
			if graphed := s.src.(stored).Generation(s.tip) > 0; graphed != (seed%2 == 0) {
				t.Errorf("that the commit graph is read is %v", graphed)
			}
			ignoring := s.ignoring(t)
			// Each later answer can build on an earlier one.
			for _, commit := range []object.ID{commits[len(commits)/2], commits[len(commits)-4], s.tip} {
				for _, name := range s.paths(t, commit) {
					s.compareBlame(t, Version{commit, name}, ignoring)
				}
				s.compareFolder(t, Version{commit, ""})
				s.compareFolder(t, Version{commit, "src"})
			}
			for _, name := range names {
				s.compareLog(t, name, false)
				s.compareLog(t, name, true)
			}
			s.compareLog(t, "src", false)
			s.compareRange(t, s.tip, commits[len(commits)/2])
			s.compareRange(t, commits[0], s.tip)
			s.compareGrep(t, GrepQuery{Pattern: "Word 1"}, "-F")
			s.compareGrep(t, GrepQuery{Pattern: "üNÏ", IgnoreCase: true, Path: "*.go"}, "-F", "-i")
			s.compareGrep(t, GrepQuery{Pattern: `^[Ww]ord \d{2} `, Regex: true, Path: "src"}, "-P")
			s.compareGrep(t, GrepQuery{Pattern: "--word."}, "-F")
			for _, commit := range commits {
				s.compareChange(t, commit)
			}
		})
	}
}

// BenchmarkAgainstGit makes the same comparisons in the git directory that BENCH_HISTORY names.
func BenchmarkAgainstGit(b *testing.B) {
	dir := os.Getenv("BENCH_HISTORY")
	if dir == "" {
		b.Skip("set BENCH_HISTORY")
	}
	const sample = 17
	s := open(b, gittest.Dir(dir))
	paths, ignoring := s.paths(b, s.tip), s.ignoring(b)
	for i := range sample {
		name := paths[i*len(paths)/sample]
		for _, l := range slices.Backward(gittest.Must(s.Log(b.Context(), LogQuery{Tip: s.tip, Path: name, Count: 2}))) {
			if gittest.Must(object.LookupAt(s.src, l.Commit, name)).HasBlob() {
				s.compareBlame(b, Version{l.Commit, name}, ignoring)
			}
		}
		s.compareLog(b, name, false)
		s.compareLog(b, name, true)
	}
	s.compareFolder(b, Version{s.tip, ""})
	s.compareGrep(b, GrepQuery{Pattern: "timeout", IgnoreCase: true}, "-F", "-i")
	s.compareGrep(b, GrepQuery{Pattern: `\bclose\w*\(`, Regex: true}, "-P")
	for _, commit := range s.git.IDs(b, "", "rev-list", "--max-count=1000", s.tip.String()) {
		s.compareChange(b, commit)
	}
}

// Git's diff is not always the shortest, and it counts a line that is indented anew as different when it looks for renames.
func TestChangesAreGitsWhereOtherAnswersWouldDo(t *testing.T) {
	numbered := func(format string, n int) (text string) {
		for i := range n {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	git, large := gittest.Init(t, t.TempDir()), strings.Repeat("a line of a large file\n", 150_000)
	commitFiles(t, git, map[string]string{"blank": numbered("old %d\nold %[1]d\nold %[1]d\nold %[1]d\n\n", 40), "flat": numbered("line %d\n", 20),
		"empty": "", "large": large, "signs": "-- a\n++ b\n@@ c\nend", "twin": "a\nb\n", "twin2": "a\nb\n"})
	commitFiles(t, git, map[string]string{"blank": numbered("new %d\nnew %[1]d\nnew %[1]d\nnew %[1]d\n\n", 40), "indented": numbered("\tline %d\n", 20),
		"void": "", "larger": large + "more\n", "signs": "++ b\nindex 1..2\n@@ c\nend\n", "twin": "a\nc\n", "twin2": "a\nc\n"}, "flat", "empty", "large")
	s := open(t, git)
	s.compareChange(t, s.tip)
}

func TestFilesTooLargeToCompareAreStillSeenToMove(t *testing.T) {
	git, huge := gittest.Init(t, t.TempDir()), strings.Repeat("x", diff.MaxFileSize+1)
	commitFiles(t, git, map[string]string{"a": huge, "b": huge + "b"})
	commitFiles(t, git, map[string]string{"c": huge, "d": huge + "d"}, "a", "b")
	s := open(t, git)
	var got []string
	for _, f := range s.files(t, gittest.Must(object.ReadCommit(s.src, s.tip))) {
		got = append(got, fmt.Sprint(f.OldPath, f.Path, f.Uncompared))
	}
	equal(t, "the change", got, []string{"bbtrue", "acfalse", "ddtrue"})
}

func TestBadQuestionsAreRefused(t *testing.T) {
	git := gittest.Init(t, t.TempDir())
	commitFiles(t, git, map[string]string{"a": "one\n" + strings.Repeat("x", 3*maxMatchText), "empty": "", ignoreRevsFile: "no hash\n" + strings.Repeat("1", 40)})
	s := open(t, git)
	for _, q := range []GrepQuery{{}, {Pattern: "a\nb"}, {Pattern: "a(", Regex: true}, {Pattern: "a", Path: "\x00"}} {
		q.Commit, q.Count = s.tip, 1
		if _, err := s.Grep(t.Context(), q); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%+v gives %v", q, err)
		}
	}
	for _, outside := range []string{"../a", ":(bad)a", ":!b"} {
		if found, err := s.Grep(t.Context(), GrepQuery{Commit: s.tip, Pattern: "one", Path: outside, Count: 1}); err != nil || len(found) > 0 {
			t.Errorf("the path %q gives %v, %v", outside, found, err)
		}
	}
	if long := gittest.Must(s.Grep(t.Context(), GrepQuery{Commit: s.tip, Pattern: "xx", Count: 1}))[0]; len(long.Text) != maxMatchText || long.Cut != 2*maxMatchText {
		t.Errorf("%d bytes of a long line are kept, and %d cut", len(long.Text), long.Cut)
	}
	for name, lines := range map[string]int{"a": 2, "empty": 0} {
		if origins, err := s.Blame(t.Context(), Version{s.tip, name}, 0, 0); err != nil || len(origins) != lines {
			t.Errorf("beside a broken list of ignored commits, %s has the blame %v, %v", name, origins, err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if found, err := s.Log(ended, LogQuery{Tip: s.tip, Count: 5}); err == nil {
		t.Errorf("a question that was given up has the answer %v", found)
	}
}

func TestABlameThatOnlyTheLatestBlamesRemember(t *testing.T) {
	git := gittest.Init(t, t.TempDir())
	commitFiles(t, git, map[string]string{"a": "one\n"})
	commitFiles(t, git, map[string]string{"a": "one\ntwo\n"})
	s := open(t, git)
	s.compareBlame(t, Version{s.tip, "a"}, nil)
	blames = memo.New[blameKey](4<<20, blamed.size)
	s.compareBlame(t, Version{s.tip, "a"}, nil)
}

func TestTwoStarsInAPathAlsoStandForNoFolder(t *testing.T) {
	git := gittest.Init(t, t.TempDir())
	commitFiles(t, git, map[string]string{"a.go": "one\n", "src/b.go": "one\n", "src/deep/c.go": "one\n", "src/d.txt": "one\n"})
	s := open(t, git)
	for pattern, want := range map[string]int{"*.go": 3, "**/*.go": 3, "src/**/*.go": 2, "src/**": 3, "**.go": 3} {
		if found := gittest.Must(s.Grep(t.Context(), GrepQuery{Commit: s.tip, Pattern: "one", Path: pattern, Count: 9})); len(found) != want {
			t.Errorf("%s gives %v", pattern, found)
		}
	}
}

func TestAttributes(t *testing.T) {
	git := gittest.Init(t, t.TempDir())
	commitFiles(t, git, map[string]string{
		".gitattributes":     "*.gen linguist-generated\n*.txt encoding=koi8-r\n",
		"sub/.gitattributes": "mine.gen linguist-generated=false\n",
	})
	s := open(t, git)
	got := gittest.Must(s.Attributes(t.Context(), s.tip, "a.gen", "sub/mine.gen", "sub/b.txt", "c", "../d.gen"))
	if want := (map[string]Attributes{"a.gen": {Generated: true}, "sub/mine.gen": {Handwritten: true}, "sub/b.txt": {Encoding: "koi8-r"}}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
