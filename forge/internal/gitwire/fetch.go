package gitwire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Fetch answers what a client sends after [AdvertiseFetch]. A stateless client, as over HTTP, sends one request.
func Fetch(ctx context.Context, repo Source, version int, stateless bool, in io.Reader, out io.Writer) error {
	r := bufio.NewReader(in)
	for {
		lines, packets, err := readSection(r)
		switch {
		case errors.Is(err, io.EOF) || (err == nil && len(lines) == 0):
			return nil
		case err != nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case version != 2:
			if !stateless {
				out = &afterAdvertisement{out: out}
			}
			return repo.UploadPack(ctx, version, stateless, io.MultiReader(strings.NewReader(strings.Join(packets, "")), r), out)
		case slices.Contains(lines, "command=ls-refs"):
			err = listRefs(out, repo, lines)
		case slices.Contains(lines, "command=fetch") && !hasOtherCommand(lines):
			err = repo.UploadPack(ctx, version, true, strings.NewReader(strings.Join(packets, "")), out)
		default:
			err = protocolError("only the commands ls-refs and fetch are served")
		}
		if err != nil || stateless {
			return err
		}
	}
}

func hasOtherCommand(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "command=") && line != "command=fetch" })
}

// afterAdvertisement drops git's own list of refs. The client has already had ours.
type afterAdvertisement struct {
	out    io.Writer
	digits []byte
	skip   int
	passed bool
}

func (a *afterAdvertisement) Write(p []byte) (int, error) {
	total := len(p)
	for !a.passed && len(p) > 0 {
		if a.skip > 0 {
			n := min(a.skip, len(p))
			a.skip, p = a.skip-n, p[n:]
			continue
		}
		if a.digits, p = append(a.digits, p[0]), p[1:]; len(a.digits) == lengthSize {
			length, err := strconv.ParseUint(string(a.digits), 16, 16)
			if err != nil {
				return 0, err
			}
			a.digits, a.skip, a.passed = a.digits[:0], int(length)-lengthSize, length == 0
		}
	}
	if len(p) == 0 {
		return total, nil
	}
	_, err := a.out.Write(p)
	return total, err
}
