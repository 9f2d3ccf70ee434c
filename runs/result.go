package runs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxSubject      = 72
	maxStepTrailers = 20
)

// result writes the commits that a run gives its Place: each that the command made, signed anew, and
// then one for whatever it left uncommitted.
type result struct {
	run     Run
	objects *refs.Quarantine
	signer  refs.Signer
	trunk   object.ID
	steps   []Record

	messages []string // of the commits so far, without the forge's trailers
}

// commit returns the tip of the result, which descends from the run's base, or is the base if there is none.
func (r *result) commit(head, files object.ID) (tip object.ID, err error) {
	history, base := r.objects.History(), r.run.Base
	made, err := history.Range(head, base, r.trunk)
	if err != nil {
		return tip, err
	}
	stepsOf, lastSteps, err := r.attribute()
	if err != nil {
		return tip, err
	}
	signed := map[object.ID]object.ID{}
	for _, id := range made {
		c, err := object.ReadCommit(r.objects, id)
		if err != nil {
			return tip, err
		}
		for i, parent := range c.Parents {
			c.Parents[i] = cmp.Or(signed[parent], parent)
		}
		if len(c.Parents) == 0 { // the command began a history of its own
			c.Parents = []object.ID{base}
		}
		steps, inStep := stepsOf[id]
		if !inStep {
			steps = lastSteps
		}
		if signed[id], err = r.sign(c, steps); err != nil {
			return tip, err
		}
	}
	tip = cmp.Or(signed[head], head)
	forward, err := history.Reaches(tip, base)
	rewound, rewoundErr := history.Reaches(base, tip)
	last := object.Commit{Tree: files, Parents: []object.ID{tip}, Message: r.subject()}
	if rewound {
		tip, last.Parents = base, []object.ID{base}
	} else if !forward { // it amended or rebased, and a run never takes commits from a Place
		last.Parents = []object.ID{base, tip}
	}
	tree, treeErr := object.TreeOf(r.objects, tip)
	if err = cmp.Or(err, rewoundErr, treeErr); err != nil || (tree == files && len(last.Parents) == 1) {
		return tip, err
	}
	return r.sign(last, lastSteps)
}

// attribute names the steps whose changes went into each commit, and those that came after the last.
func (r *result) attribute() (stepsOf map[object.ID][]string, rest []string, err error) {
	stepsOf, head := map[object.ID][]string{}, r.run.Base
	for _, record := range r.steps {
		step := record.Step
		if step.Kind == StepCommand && (step.Changed || step.MovedHead) && !slices.Contains(rest, step.Name) && len(rest) < maxStepTrailers {
			rest = append(rest, step.Name)
		}
		if !step.MovedHead {
			continue
		}
		made, err := r.objects.History().Range(record.Head, head, r.trunk)
		if err != nil {
			return nil, nil, err
		}
		for _, id := range made {
			stepsOf[id] = rest
		}
		head, rest = record.Head, nil
	}
	return stepsOf, rest, nil
}

func (r *result) subject() string {
	if prompt := r.run.Agent.Prompt; prompt != "" {
		first, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
		return cut(strings.Join(strings.Fields(first), " "), maxSubject)
	}
	words := r.run.Command
	if len(words) == 3 && words[1] == "-c" {
		words = words[2:]
	}
	return cut("Run "+strings.Join(strings.Fields(WithoutEpisodes(strings.Join(words, " "))), " "), maxSubject)
}

func (r *result) sign(c object.Commit, steps []string) (object.ID, error) {
	trailers := []string{TrailerRun + ": " + r.run.ID, TrailerActor + ": " + r.run.Actor.Name}
	for _, name := range steps {
		trailers = append(trailers, TrailerStep+": "+name)
	}
	message := withoutOwnTrailers(c.Message)
	r.messages, c.Message = append(r.messages, message), withTrailers(message, trailers)
	return r.objects.PutCommit(r.signer, c)
}

// withoutOwnTrailers keeps a command from naming another run or actor over the forge's signature.
func withoutOwnTrailers(message string) string {
	var kept strings.Builder
	for line := range strings.Lines(message) {
		key, _, _ := strings.Cut(line, ":")
		if !slices.ContainsFunc([]string{TrailerRun, TrailerActor, TrailerStep}, func(own string) bool { return strings.EqualFold(strings.TrimSpace(key), own) }) {
			kept.WriteString(line)
		}
	}
	return cmp.Or(strings.TrimSpace(kept.String()), "(no message)")
}

var endsInTrailers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n(\n[\w-]+: .*)+$`) })

// withTrailers joins a message's own trailers, since git reads only the last paragraph.
func withTrailers(message string, trailers []string) string {
	if !endsInTrailers().MatchString(message) {
		message += "\n"
	}
	return message + "\n" + strings.Join(trailers, "\n") + "\n"
}
