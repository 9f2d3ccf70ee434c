package mcpd

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestASessionIsNotReadWhileItsRequestsPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 3 * maxUnanswered
		input := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n"
		for id := range sent {
			input += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"slow"}}`+"\n", id+1)
		}
		var called atomic.Int64
		var out bytes.Buffer
		open, served := make(chan struct{}), make(chan error)
		client := Client{AllTools: true, Call: func(context.Context, string, []byte) ([]byte, error) {
			called.Add(1)
			<-open
			return []byte("done"), nil
		}}
		service := New([]command.Signature{{Name: "slow", Input: reflect.TypeFor[struct{}]()}}, nil)
		go func() { served <- service.Serve(t.Context(), t.Context(), strings.NewReader(input), &out, client) }()
		if synctest.Wait(); called.Load() != maxUnanswered {
			t.Errorf("%d calls are under way", called.Load())
		}
		close(open)
		if err := <-served; err != nil || strings.Count(out.String(), "done") != sent {
			t.Errorf("%d of %d were answered: %v", strings.Count(out.String(), "done"), sent, err)
		}
	})
}
