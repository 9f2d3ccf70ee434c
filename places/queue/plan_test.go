package queue

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		prefixes string // from the target alone: unknown, running, passed or failed
		slots    int
		want     plan
	}{
		{".", 8, plan{}},
		{"....", 8, plan{start: []int{3, 1, 2}}},
		{".............", 4, plan{start: []int{12, 3, 6, 9}}},
		{".r.......", 2, plan{start: []int{8}}},
		{".rr......", 2, plan{}},
		{".pf.p.r", 8, plan{land: 4}},
		{"....f.r.r", 8, plan{start: []int{1, 2, 3}, cancel: []int{6, 8}}},
		{"..f", 8, plan{start: []int{1}}},
		{".frr", 8, plan{start: []int{0}, cancel: []int{2}}},
		{"pf..", 8, plan{blame: true}},
		{"ff..", 8, plan{start: []int{3}}},
		{"ff.r", 8, plan{}},
		{"ff.f", 8, plan{broken: true}},
		{"ff.p", 8, plan{land: 3}},
	} {
		var prefixes []outcome
		for _, letter := range c.prefixes {
			prefixes = append(prefixes, map[rune]outcome{'r': running, 'p': passed, 'f': failed}[letter])
		}
		if got := choose(prefixes, c.slots); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s with %d slots: got %+v, want %+v", c.prefixes, c.slots, got, c.want)
		}
	}
}

// model is a queue of numbers whose checks all take one round.
type model struct {
	slots         int
	fails         func(tree []int) bool
	landed, queue []int
	blamed        []int
	results       map[string]outcome // by tree
}

func (m *model) tree(n int) []int { return slices.Concat(m.landed, m.queue[:n]) }

// drain counts the rounds until the queue is empty.
func (m *model) drain(t *testing.T) (rounds int) {
	m.results = map[string]outcome{fmt.Sprint(m.tree(0)): passed}
	for len(m.queue) > 0 {
		prefixes := make([]outcome, len(m.queue)+1)
		for n := range prefixes {
			prefixes[n] = m.results[fmt.Sprint(m.tree(n))]
		}
		switch p := choose(prefixes, m.slots); {
		case p.land > 0:
			m.landed, m.queue = m.tree(p.land), m.queue[p.land:]
		case p.blame:
			m.blamed, m.queue = append(m.blamed, m.queue[0]), m.queue[1:]
		case len(p.start) == 0 || len(p.start) > m.slots:
			t.Fatalf("with %d slots, %v gives %+v", m.slots, prefixes, p)
		default:
			rounds++
			for _, n := range p.start {
				m.results[fmt.Sprint(m.tree(n))] = passed
				if m.fails(m.tree(n)) {
					m.results[fmt.Sprint(m.tree(n))] = failed
				}
			}
		}
	}
	return rounds
}

func TestEachBadEntryAmongFiftyAddsAtMostTwoRounds(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := &model{slots: 8, queue: random.Perm(50)}
		pairs := int(seed % 6)
		var want []int
		for i := range pairs { // 2i and 2i+1 fail together, and the later one must leave
			want = append(want, m.queue[max(slices.Index(m.queue, 2*i), slices.Index(m.queue, 2*i+1))])
		}
		m.fails = func(tree []int) bool {
			return slices.ContainsFunc(tree, func(n int) bool { return n < 2*pairs && slices.Contains(tree, n^1) })
		}
		rounds := m.drain(t)
		slices.Sort(m.blamed)
		if rounds > 1+2*pairs || !slices.Equal(m.blamed, want) {
			t.Errorf("seed %d: %d rounds blamed %v, want %v", seed, rounds, m.blamed, want)
		}
	}
}
