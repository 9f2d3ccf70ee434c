package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// BenchmarkLongReply shows in B/op that memory does not grow with a reply, here one string of JSON.
func BenchmarkLongReply(b *testing.B) {
	block := []byte(strings.Repeat("some words here ", 4096))
	for _, size := range []int{1 << 20, 64 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			f := serve(b, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
				flush(w, `{"text":"`)
				for range size / len(block) {
					_, _ = w.Write(block)
				}
				flush(w, `",`+costs100[1:])
			})
			b.ReportAllocs()
			b.SetBytes(int64(size))
			for b.Loop() {
				reply := f.open("POST", "/v1/responses", "{}")
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
			}
			if f.Spent().Total() != 100*b.N {
				b.Fatalf("counted %+v", f.Spent())
			}
		})
	}
}
