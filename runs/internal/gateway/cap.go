package gateway

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/bailey-forge/bailey/internal/fault"
)

// The least that the APIs take as the length of a reply, and of Anthropic's thinking within one.
const (
	shortestReply    = 16
	shortestThinking = 1024
)

// Sizes outside these are taken for mistakes, such as 128 for 128,000.
const smallestContext, largestSize = 4096, 100_000_000

// capFields name the most tokens that a reply may have, thinking included. The first is today's name.
var capFields = map[string][]string{responses: {"max_output_tokens"}, chat: {"max_completion_tokens", "max_tokens"}, messages: {"max_tokens"}}

// CheckSizes refuses a model's context and output size if no call could keep to them. Zero is not given.
func CheckSizes(kind Kind, context, maxOutput int) error {
	switch {
	case maxOutput > 0 && kind == ChatGPT:
		return fault.New(fault.Invalid, "a ChatGPT login takes no limit on its replies").Hint("leave out --max-output")
	case maxOutput > 0 && maxOutput < shortestReply, context > 0 && context < smallestContext, max(context, maxOutput) > largestSize:
		return fault.New(fault.Invalid, "--context starts at %d tokens and --max-output at %d, and both end at %d", smallestContext, shortestReply, largestSize).
			Hint("give a count of tokens, such as 128000")
	case context > 0 && maxOutput >= context:
		return fault.New(fault.Invalid, "--max-output leaves no room in --context for the conversation").Hint("make it smaller than --context")
	}
	return nil
}

// choices is how many replies the request asks for.
func (c *request) choices() int {
	const most = 128
	return int(min(max(number(c.fields["n"]), 1), most))
}

// most is what the request may use at worst. No token is shorter than a byte.
func (c *request) most() Tokens {
	reply := float64(longestReply)
	for _, name := range capFields[c.path] {
		if named := number(c.fields[name]); named > 0 {
			reply = min(reply, named)
		}
	}
	return Tokens{Input: len(c.body), Output: c.choices() * int(reply)}
}

// capReply has the provider end its reply when the tokens that are left of a budget are gone,
// or at the length that the model's owner has set. Zero is no limit for either.
func (c *request) capReply(left, maxOutput int) (err error) {
	most := max(left/c.choices(), shortestReply)
	byBudget := left > 0 && most < longestReply && (maxOutput == 0 || most < maxOutput)
	if !byBudget {
		most = maxOutput
	}
	if most == 0 || capFields[c.path] == nil {
		return nil
	}
	var thinking map[string]json.RawMessage
	if _ = json.Unmarshal(c.fields["thinking"], &thinking); number(thinking["budget_tokens"]) >= float64(most) {
		most = max(most, shortestThinking+1) // the reply must be the longer
		thinking["budget_tokens"] = strconv.AppendInt(nil, int64(most-1), 10)
		if c.fields["thinking"], err = json.Marshal(thinking); err != nil {
			return err
		}
	}
	names := slices.DeleteFunc(slices.Clone(capFields[c.path]), func(name string) bool { return number(c.fields[name]) <= 0 })
	if len(names) == 0 {
		names, c.uncapped = capFields[c.path][:1], c.body
	}
	changed := false
	for _, name := range names {
		if c.uncapped != nil || number(c.fields[name]) > float64(most) {
			c.fields[name], changed = strconv.AppendInt(nil, int64(most), 10), true
		}
	}
	if !changed {
		return nil
	}
	if byBudget {
		c.capped = most
	}
	c.body, err = json.Marshal(c.fields)
	return err
}

// dropCap takes back a cap that the run did not name, and reports whether there was one. A provider
// refuses one that is past its model's own, which then holds the reply to less.
func (c *request) dropCap() bool {
	if c.uncapped == nil {
		return false
	}
	c.body, c.uncapped, c.capped = c.uncapped, nil, 0
	return true
}

// number is zero for any other value.
func number(value json.RawMessage) (n float64) {
	_ = json.Unmarshal(value, &n)
	return n
}
