package pass

import (
	"errors"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const maxResumeTime = 10 * time.Second

// runResume has a run that has woken execute its hook.
func (p *Pass) runResume(c call) (exit int, err error) {
	if p.resume == nil {
		return 0, nil
	}
	defer time.AfterFunc(maxResumeTime, func() {
		p.stop(fault.New(fault.Limit, "%s hit its time limit of %v", job.ResumeHook, maxResumeTime).Hint("start slow work in the background, or move it to %s", job.SetupHook))
	}).Stop()
	log := &output.Masker{To: p.log.notices, Jailer: p.env.Jailer} // the hook is never replayed, so no line of it is a repetition
	exit, err = c.execute(p.resume, nil, log, log)
	if err = errors.Join(err, log.Flush()); exit != 0 {
		err = failure{fault.New(fault.Invalid, "%s failed: exit status %d", job.ResumeHook, exit).Hint("see the log")}
	}
	return 0, err
}
