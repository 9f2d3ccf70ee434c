package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// overflowAsEvent restates a 400 for a full context as the event that OpenAI's own stream has for it. Codex knows
// only that form, and needs it both to report the cause and to drop old messages from a request for a summary.
func overflowAsEvent(reply *http.Response) error {
	body, err := io.ReadAll(reply.Body) // the gateway keeps an error short
	reply.Body.Close()
	if err != nil {
		return err
	}
	var said struct {
		Error struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(body, &said) == nil && said.Error.Code == "context_length_exceeded" {
		response, err := json.Marshal(said)
		if err != nil {
			return err
		}
		body = fmt.Appendf(nil, "event: response.failed\ndata: {\"type\":\"response.failed\",\"response\":%s}\n\n", response)
		reply.StatusCode, reply.ContentLength, reply.Header = http.StatusOK, -1, http.Header{"Content-Type": {"text/event-stream"}}
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}
