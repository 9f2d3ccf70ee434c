package journal

import (
	"slices"
	"time"
)

// maxCutOff keeps the last record small, however many steps a script kills.
const maxCutOff = 20

// CutOffStep is a step that began and never got a record, as when its run was cancelled or its script killed it.
type CutOffStep struct {
	StepKey
	Command []string  `json:"command,omitempty"` // masked
	Started time.Time `json:"started"`
}

// Begin notes that a step is being executed. Unless the step gets a record, the run's last record lists it as cut off.
// The chain must be locked.
func (c *Chain) Begin(step Step) {
	c.forget(step.StepKey) // an earlier pass may have begun it too
	c.begun = append(c.begun, CutOffStep{step.StepKey, step.Command, step.Started})
	c.begun = c.begun[max(len(c.begun)-maxCutOff, 0):]
}

func (c *Chain) forget(key StepKey) {
	c.begun = slices.DeleteFunc(c.begun, func(s CutOffStep) bool { return s.StepKey == key })
}
