package harness

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAReplyThatBeginsLeavesItsCallAlone(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer gateway.Close()
	proxy := httptest.NewServer((&driver{job: Job{Gateway: gateway.URL}}).proxy())
	defer proxy.Close()
	conn, err := net.Dial("tcp", proxy.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))

	fmt.Fprint(conn, "POST /v1/responses HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if !reply.Close {
		t.Error("the rest of a call could pass for the next one")
	}
	fmt.Fprint(conn, "3\r\ntwo\r\n0\r\n\r\n")
	if body, err := io.ReadAll(reply.Body); string(body) != "onetwo" || err != nil {
		t.Errorf("%q, %v", body, err)
	}
}
