package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestTheUsageOfEachAPI(t *testing.T) {
	want := Tokens{Input: 100, Cached: 40, Output: 20, Calls: 1}
	const (
		ofResponses = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":40},"output_tokens":20,"total_tokens":120}`
		ofChat      = `"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":20}`
		ofMessages  = `"usage":{"input_tokens":50,"cache_creation_input_tokens":10,"cache_read_input_tokens":40,"output_tokens":%d}`
		start       = `data: {"message":{` + ofMessages + "}}\n\n"
	)
	for _, reply := range []string{
		"\n{\n\n" + ofResponses + `,"metadata":{"usage":{"input_tokens":1}}}`,
		": a comment {\"\r\n\r\n" + `data:{"response":{"usage":null}}` + "\r\n\r\n" + `data:{"response":{` + ofResponses + "}}\r\n\r\n",
		`{"choices":[{"message":{"content":"\"usage\":{\"prompt_tokens\":1}\\"}}],` + ofChat + "}",
		`data: {"usage":null}` + "\n\ndata: {" + ofChat + "}\n\ndata: [DONE]\n\n",
		`{"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":40},"completion_tokens":5,"total_tokens":120}}`,
		fmt.Sprintf("{"+ofMessages+`,"content":[{"input":{"usage":{"output_tokens":1}}}]}`, 20),
		fmt.Sprintf(start, 1) + `data: {"usage":{"input_tokens":null,"output_tokens":20}}`,
		`{"usage":{"input_tokens":10,"output_tokens":5,"iterations":[{"type":"compaction","input_tokens":50,"cache_read_input_tokens":40,"output_tokens":15},` +
			`{"type":"message","input_tokens":10,"output_tokens":5}]}}`,
	} {
		var m meter
		if m.feed([]byte(reply)); m.final(0) != want {
			t.Errorf("%s\ncounts as %+v", reply, m.final(0))
		}
	}
	var m meter
	m.feed(fmt.Appendf(nil, start+`data: {"delta":{"type":"text_delta","text":%q}}`, 1, strings.Repeat("four", 20)))
	if want.Estimated = 1; m.final(0) != want {
		t.Errorf("a stream that ends early counts as %+v", m.final(0))
	}
}

func FuzzNoOtherFieldChangesTheCount(f *testing.F) {
	for _, seed := range []string{`"\\"`, `{"usage":{"input_tokens":1}}`, `[{"usage":{}},"}"]`, "{\n\n}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, other []byte) {
		new(meter).feed(other)
		if !json.Valid(other) {
			return
		}
		var m meter
		m.feed(fmt.Appendf(nil, `{"a":%s,"usage":{"input_tokens":7,"output_tokens":3},"z":%[1]s}`, other))
		if got := m.final(0); got != (Tokens{Input: 7, Output: 3, Calls: 1}) {
			t.Errorf("%+v", got)
		}
	})
}

func TestWritingToACacheCostsMoreThanInput(t *testing.T) {
	price := &Price{Input: MoneyOf(1e6)}
	for reported, want := range map[string]float64{
		`"input_tokens":100`: 100,
		`"input_tokens":20,"cache_creation_input_tokens":80`:                                                   120,
		`"input_tokens":20,"cache_creation_input_tokens":80,"cache_creation":{"ephemeral_1h_input_tokens":40}`: 150,
		`"prompt_tokens":100,"prompt_tokens_details":{"cache_write_tokens":40}`:                                110,
		`"input_tokens":1,"iterations":[{"cache_creation_input_tokens":80},{"input_tokens":20}]`:               120,
	} {
		x := exchange{bill: &bill{Terms: Terms{Price: price}}}
		x.meter.feed([]byte(`{"usage":{` + reported + "}}"))
		if got := x.priced(x.meter.final(0)); got.Cost.Amount() != want || got.Total() != 100 {
			t.Errorf("%s counts as %+v", reported, got)
		}
	}
}
