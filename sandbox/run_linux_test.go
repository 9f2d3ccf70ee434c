package sandbox

import "testing"

func TestProbeAcceptsThisHost(t *testing.T) {
	check(t, Native{}.Probe(t.Context()))
}

func TestTheCommandStartsInTheWorkspace(t *testing.T) {
	workspace := folder(t)
	write(t, workspace, "given", "content\n")
	expect(t, Spec{Workspace: workspace, Command: shell("pwd; id -un; cat given")}, "/place\nsandbox\ncontent")
}
