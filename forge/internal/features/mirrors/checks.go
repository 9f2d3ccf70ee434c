package mirrors

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/places/checks"
)

// checkRefs gives, for each value of --checks, the prefix of the refs that a mirror then carries as branches.
var checkRefs = map[string]string{"queued": checks.QueuedRefPrefix, "all": checks.RefPrefix}

func warnOfUnreviewed(ctx context.Context, carried string) {
	if carried == "all" {
		notice.Warn(ctx, fault.New(fault.Invalid, "with --checks all, unreviewed code from every Place will be seen and executed on that host, with the workflows that it brings").
			Hint("keep no secret there that a workflow on a branch can read, or set the mirror again with --checks queued"))
	}
}
