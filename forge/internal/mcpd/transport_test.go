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
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n"
	slowCall   = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"slow"}}` + "\n"
)

var slowService = &Service{operations: []command.Signature{{Name: "slow", Input: reflect.TypeFor[struct{}]()}}}

func TestASessionEndsWithItsLastAnswer(t *testing.T) {
	for name, first := range map[string]string{
		"a subscription": `{"jsonrpc":"2.0","id":2,"method":"subscriptions/listen","params":{}}` + "\n", "a repeated ID": fmt.Sprintf(slowCall, 1),
	} {
		synctest.Test(t, func(t *testing.T) {
			client := Client{AllTools: true, Call: func(context.Context, string, []byte) ([]byte, error) {
				time.Sleep(time.Second)
				return []byte("done"), nil
			}}
			var out bytes.Buffer
			began := time.Now() // by the test's own clock
			err := slowService.serveStreams(t.Context(), t.Context(), strings.NewReader(initialize+first+fmt.Sprintf(slowCall, 1)), &out, client)
			if err != nil || !strings.Contains(out.String(), "done") || time.Since(began) != time.Second {
				t.Errorf("after %s it ended in %v, with %v:\n%s", name, time.Since(began), err, &out)
			}
		})
	}
}

func TestASessionIsNotReadWhileItsRequestsPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 3 * maxUnanswered
		input := initialize
		for id := range sent {
			input += fmt.Sprintf(slowCall, id+1)
		}
		var called atomic.Int64
		var out bytes.Buffer
		open, served := make(chan struct{}), make(chan error)
		client := Client{AllTools: true, Call: func(context.Context, string, []byte) ([]byte, error) {
			called.Add(1)
			<-open
			return []byte("done"), nil
		}}
		go func() {
			served <- slowService.serveStreams(t.Context(), t.Context(), strings.NewReader(input), &out, client)
		}()
		if synctest.Wait(); called.Load() != maxUnanswered {
			t.Errorf("%d calls are under way", called.Load())
		}
		close(open)
		if err := <-served; err != nil || strings.Count(out.String(), "done") != sent {
			t.Errorf("%d of %d were answered: %v", strings.Count(out.String(), "done"), sent, err)
		}
	})
}
