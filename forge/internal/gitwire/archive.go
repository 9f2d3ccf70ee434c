package gitwire

import (
	"bufio"
	"context"
	"io"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// UploadArchive is the service that `git archive --remote` asks for.
const UploadArchive = "git-upload-archive"

// maxArchiveArguments is git's own limit.
const maxArchiveArguments = 64

// Archive answers `git archive --remote`. The arguments are read here, and not by git, because some of git's read the server's files.
func Archive(ctx context.Context, repo *refs.Repo, in io.Reader, out io.Writer) error {
	lines, _, err := readSection(bufio.NewReader(in))
	if err != nil {
		return cutShort(err)
	}
	w := newWriter(out)
	w.line("ACK")
	if err := w.flush(); err != nil {
		return err
	}
	archive, list, err := parseArchive(lines)
	switch {
	case err != nil:
		return err
	case list:
		_, err = io.WriteString(dataWriter{w}, strings.Join(refs.ArchiveFormats, "\n")+"\n")
	default:
		err = repo.Archive(ctx, archive, dataWriter{w})
	}
	if err != nil {
		return err
	}
	return w.flush()
}

func parseArchive(lines []string) (a refs.Archive, list bool, err error) {
	if len(lines) > maxArchiveArguments {
		return a, false, fault.New(fault.Limit, "an archive can be asked for with %d arguments", maxArchiveArguments).Hint("name folders in place of their files")
	}
	a.Format = "tar"
	texts := map[string]*string{"--format": &a.Format, "--prefix": &a.Prefix}
	var words []string
	var wanted *string // by the option before
	optionsEnded := false
	for _, line := range lines {
		word, isArgument := strings.CutPrefix(line, "argument ")
		name, value, hasValue := strings.Cut(word, "=")
		switch {
		case !isArgument || strings.Contains(word, "\x00"):
			return a, false, protocolError("a line is no argument")
		case wanted != nil:
			*wanted, wanted = word, nil
		case optionsEnded || !strings.HasPrefix(word, "-"):
			words = append(words, word)
		case word == "--":
			optionsEnded = true
		case texts[name] != nil && hasValue:
			*texts[name] = value
		case texts[name] != nil:
			wanted = texts[name]
		case word == "-l" || word == "--list":
			list = true
		case len(word) == 2 && '0' <= word[1] && word[1] <= '9':
			a.Level = new(int(word[1] - '0'))
		case word != "-v" && word != "--verbose":
			return a, false, fault.New(fault.Invalid, "the forge makes no archive with %.40q", name).Hint("use only --format, --prefix, --list and -0 to -9, or make it in a clone")
		}
	}
	if list {
		return a, true, nil
	}
	if len(words) == 0 || wanted != nil {
		return a, false, fault.New(fault.Usage, "the archive needs a revision").Hint("for example: git archive --remote=URL --output=v1.tar.gz v1")
	}
	a.Revision, a.Paths = words[0], words[1:]
	return a, false, nil
}

// dataWriter sends a stream on the side band for data.
type dataWriter struct{ w writer }

func (d dataWriter) Write(p []byte) (int, error) {
	if err := d.w.band(dataBand, string(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
