package gateway

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	maxKeySize     = 16 << 10
	commandTimeout = time.Minute
	tokenLife      = 5 * time.Minute // of one that does not state its own
	expiryMargin   = time.Minute

	// anthropicAccessToken begins the tokens of both a subscription and a workload's identity. They go as a bearer.
	anthropicAccessToken = "sk-ant-oat"
	anthropicBearerBeta  = "oauth-2025-04-20"
)

// A Credential gives the secret for a call.
type Credential interface {
	// Token is asked again, with the token as refused, when the provider has not accepted one.
	Token(ctx context.Context, refused string) (string, error)
}

// Key is an API key that has been through [CleanKey].
type Key string

// Token implements [Credential].
func (k Key) Token(context.Context, string) (string, error) { return string(k), nil }

// CleanKey trims a pasted key, and refuses one that a provider of this kind must not be sent.
func CleanKey(kind Kind, pasted string) (string, error) { return cleanToken(kind, pasted, false) }

// cleanToken takes an access token of Anthropic's only from a command: that of a workload is too short-lived to paste.
func cleanToken(kind Kind, pasted string, fromCommand bool) (string, error) {
	key := strings.TrimSpace(strings.TrimPrefix(pasted, "\ufeff"))
	switch login := claimsOf(key).ChatGPT.Account != ""; {
	case key == "" || len(key) > maxKeySize || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fault.New(fault.Invalid, "a key is one word of printable ASCII, of at most %d KiB", maxKeySize>>10).
			Hint("give the key alone, with no name, quotes or second line")
	case strings.HasPrefix(key, anthropicAccessToken) && (!fromCommand || kind != Anthropic),
		strings.HasPrefix(key, "sk-ant-ort"), strings.HasPrefix(key, "sk-ant-sid"):
		return "", fault.New(fault.Denied, "this is a Claude.ai subscription token, and its terms forbid passing it on").
			Hint("use an API key from the Claude Console")
	case login && kind != ChatGPT:
		return "", fault.New(fault.Invalid, "this is a ChatGPT login, which serves only its owner's own runs").Hint("add it with --kind chatgpt")
	case !login && kind == ChatGPT:
		return "", fault.New(fault.Invalid, "this is not the access token of a ChatGPT login").
			Hint("give tokens.access_token from ~/.codex/auth.json, or add an API key with --kind openai")
	}
	return key, nil
}

type claims struct {
	Expires float64 `json:"exp"`
	ChatGPT struct {
		Account string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
}

// claimsOf reads a JWT without verifying it, which is the provider's job. Any other token claims nothing.
func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &c)
	}
	return c
}

// Command is a shell command on the forge's host that prints a token. All runs of a model share
// one Command: a refresh often ends the token before it, so two at once would sign each other out.
type Command struct {
	Line string
	Kind Kind

	refresh singleflight.Group
	mu      sync.Mutex
	token   string
	expires time.Time
}

// Token implements [Credential].
func (c *Command) Token(ctx context.Context, refused string) (string, error) {
	c.mu.Lock()
	if token := c.token; token != refused && time.Now().Before(c.expires) {
		c.mu.Unlock()
		return token, nil
	}
	c.expires = time.Time{}
	done := c.refresh.DoChan("", func() (any, error) { return c.execute() })
	c.mu.Unlock()
	select {
	case result := <-done:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// execute outlives the call that asked: a refresh that is cut short can lose the login.
func (c *Command) execute() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Line)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var printed head
	cmd.Stdout = &printed // its stderr may hold secrets, and goes nowhere
	const hint = "an admin can try the command on the forge's host, as the forge's user"
	if err := cmd.Run(); ctx.Err() != nil {
		return "", fault.New(fault.Conflict, "its token command took more than %s", commandTimeout).Hint(hint)
	} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fault.New(fault.Conflict, "its token command failed: %v", err).Hint(hint)
	}
	token, err := cleanToken(c.Kind, string(printed), true)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return "", fault.New(refusal.Kind, "its token command printed no usable token: %s", refusal.Cause).Hint("%s", refusal.Next)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token, c.expires = token, time.Now().Add(tokenLife)
	if stated := claimsOf(token).Expires; stated > 0 {
		c.expires = time.Unix(int64(stated), 0).Add(-expiryMargin)
	}
	c.refresh.Forget("")
	return token, nil
}

// head keeps little more than a key can be.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	if len(*h) > 2*maxKeySize {
		return 0, io.ErrShortWrite
	}
	*h = append(*h, p...)
	return len(p), nil
}
