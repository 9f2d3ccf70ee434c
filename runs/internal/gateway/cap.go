package gateway

import (
	"encoding/json"
	"slices"
	"strconv"
)

// The least that the APIs take as the length of a reply, and of Anthropic's thinking within one.
const (
	shortestReply    = 16
	shortestThinking = 1024
)

// capFields name the most tokens that a reply may have, thinking included. The first is today's name.
var capFields = map[string][]string{responses: {"max_output_tokens"}, chat: {"max_completion_tokens", "max_tokens"}, messages: {"max_tokens"}}

// choices is how many replies the request asks for.
func (c *request) choices() int {
	const most = 128
	return int(min(max(number(c.fields["n"]), 1), most))
}

// capReply has the provider end its reply when the tokens that are left of a budget are gone.
func (c *request) capReply(left int) (err error) {
	most := max(left/c.choices(), shortestReply)
	if most >= longestReply {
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
	for _, name := range names {
		if c.uncapped != nil || number(c.fields[name]) > float64(most) {
			c.fields[name], c.capped = strconv.AppendInt(nil, int64(most), 10), most
		}
	}
	if c.capped > 0 {
		c.body, err = json.Marshal(c.fields)
	}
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
