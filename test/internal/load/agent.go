// Package load plays many agents at once. Each keeps one SSH connection, and speaks git's protocols
// itself, since a thousand git processes would measure the machine and not the forge.
package load

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rawgit"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

// Agent is a connected actor, at work in the repository demo. It does one thing at a time.
type Agent struct {
	Name string
	Head object.ID // as the forge last acknowledged it

	client *ssh.Client
	trunk  object.ID
	pushes int
}

// Connect signs in until the test ends.
func Connect(t testing.TB, f *rig.Forge, a *rig.Actor) *Agent {
	t.Helper()
	client, err := ssh.Dial("tcp", f.SSH, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(a.Signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return &Agent{Name: a.Name, client: client}
}

// Run sends a command, and returns its output.
func (a *Agent) Run(command, input string) (string, error) {
	session, err := a.client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	if strings.HasPrefix(command, "git-upload-pack") {
		if err := session.Setenv("GIT_PROTOCOL", "version=2"); err != nil {
			return "", err
		}
	}
	var said strings.Builder
	session.Stdin, session.Stderr = strings.NewReader(input), &said
	out, err := session.Output(command)
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w: %s", a.Name, command, err, &said)
	}
	return string(out), nil
}

// Poll lists the branches and tags, as a fetch with nothing new does.
func (a *Agent) Poll() error {
	listing, err := a.Run("git-upload-pack demo",
		rawgit.Packet("command=ls-refs\n")+"0001"+rawgit.Packet("ref-prefix refs/heads/\n")+rawgit.Packet("ref-prefix refs/tags/\n")+"0000"+"0000")
	if err != nil {
		return err
	}
	if !a.Head.IsZero() && !strings.Contains(listing, fmt.Sprintf("%s refs/heads/%s\n", a.Head, a.Name)) {
		return fmt.Errorf("%s: the forge has lost %s", a.Name, a.Head)
	}
	before, _, found := strings.Cut(listing, " refs/heads/main\n")
	if !found {
		return fmt.Errorf("%s: the forge lists no trunk", a.Name)
	}
	a.trunk, err = object.ParseID(before[len(before)-len(a.trunk.String()):])
	return err
}

// Push adds a commit to the agent's Place. It must have polled first.
func (a *Agent) Push() error {
	a.pushes++
	parent := a.Head
	if parent.IsZero() {
		parent = a.trunk
	}
	var pack rawgit.Pack
	text, who := fmt.Sprintf("Change %d of %s.\n", a.pushes, a.Name), refs.Person(a.Name, time.Now())
	tree := pack.Tree(object.ModeFile, pack.Add(object.KindBlob, []byte(text)), a.Name)
	head := pack.Add(object.KindCommit, object.Commit{Tree: tree, Parents: []object.ID{parent}, Author: who, Committer: who, Message: text}.Encode())
	answer, err := a.Run("git-receive-pack demo",
		rawgit.Packet(fmt.Sprintf("%s %s refs/heads/%s\x00report-status", a.Head, head, a.Name))+"0000"+string(pack.Bytes()))
	if err != nil {
		return err
	}
	if !strings.Contains(answer, "ok refs/heads/"+a.Name+"\n") {
		return fmt.Errorf("%s: the push was refused: %q", a.Name, answer[max(len(answer)-200, 0):])
	}
	a.Head = head
	return nil
}

// Recall asks the repository's memory for what [ConnectAgents] put there.
func (a *Agent) Recall() error {
	found, err := a.Run("memory recall demo connection limit", "")
	if err == nil && !strings.Contains(found, fact) {
		err = fmt.Errorf("%s: recall gave %q", a.Name, found)
	}
	return err
}
