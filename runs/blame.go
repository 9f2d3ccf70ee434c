package runs

import (
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// StepThatWrote finds the step that wrote a line, counted from 1, of a file in one of a run's result commits.
// tip is the run's latest record. The Record is zero if the line was written after the last step.
func StepThatWrote(src object.Source, tip, commit object.ID, path string, line int) (writer Record, err error) {
	version, err := object.LookupAt(src, commit, path)
	if err != nil {
		return Record{}, err
	}
	for r, err := range Records(src, tip) {
		if err != nil {
			return Record{}, err
		}
		if r.Step == nil || !r.Step.Changed {
			continue
		}
		after, err := object.LookupAt(src, r.ID, path)
		if err != nil {
			return Record{}, err
		}
		before, err := object.LookupAt(src, r.Step.Before, path)
		if err != nil {
			return Record{}, err
		}
		if after == before {
			continue
		}
		then, err := followLine(src, version, after, line)
		if err != nil {
			return Record{}, err
		}
		if then == 0 {
			continue
		}
		if line, err = followLine(src, after, before, then); line == 0 {
			return r, err
		}
		version = before
	}
	return Record{}, nil
}

// followLine returns the number that a line of one version has in another, or 0 if that lacks it.
func followLine(src object.Source, from, to object.Node, line int) (int, error) {
	if !from.HasBlob() || !to.HasBlob() {
		return 0, nil
	}
	var lines [2][]string
	for i, node := range []object.Node{from, to} {
		content, err := object.ReadAs(src, node.ID, object.KindBlob)
		if err != nil {
			return 0, err
		}
		lines[i] = diff.Split(string(content))
	}
	return diff.Kept(lines[0], lines[1]).Find(line-1, 1) + 1, nil
}
