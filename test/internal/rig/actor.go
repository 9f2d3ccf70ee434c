package rig

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Actor is a key pair, with stock git and OpenSSH.
type Actor struct {
	Name   string
	Key    string // the private key's path; the public one ends in .pub
	Signer ssh.Signer

	forge *Forge
}

// Stranger makes a key that the forge does not know.
func (f *Forge) Stranger(name string) *Actor {
	f.t.Helper()
	a := &Actor{Name: name, Key: filepath.Join(f.Dir, name+".key"), forge: f}
	_, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(private, name)
	a.Signer, _ = ssh.NewSignerFromKey(private)
	if err := errors.Join(err, os.WriteFile(a.Key, pem.EncodeToMemory(block), 0o600), os.WriteFile(a.Key+".pub", []byte(a.PublicKey()+"\n"), 0o644)); err != nil {
		f.t.Fatal(err)
	}
	return a
}

// Human adds a user who is no admin.
func (f *Forge) Human(name string) *Actor {
	f.t.Helper()
	a := f.Stranger(name)
	f.Admin.Run("user", "add", name, "--key", a.PublicKey()).OK()
	return a
}

// Agent adds an agent that a owns.
func (a *Actor) Agent(name string) *Actor {
	a.forge.t.Helper()
	agent := a.forge.Stranger(name)
	a.Run("agent", "add", name, "--key", agent.PublicKey()).OK()
	return agent
}

// PublicKey is one OpenSSH line.
func (a *Actor) PublicKey() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(a.Signer.PublicKey())))
}

func (a *Actor) ssh() []string {
	return []string{"ssh", "-F", os.DevNull, "-i", a.Key, "-oIdentitiesOnly=yes", "-oIdentityAgent=none", "-oBatchMode=yes", "-oLogLevel=ERROR",
		"-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=" + os.DevNull, "-oKexAlgorithms=curve25519-sha256"}
}

// Env makes git and bailey act as the actor.
func (a *Actor) Env() []string {
	return append([]string{"GIT_SSH_COMMAND=" + quote(a.ssh()), "BAILEY_FORGE=ssh://git@" + a.forge.SSH, raceOptions}, gitEnv...)
}

// Command prepares any program to run as the actor.
func (a *Actor) Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(a.forge.t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(a.Env(), "PATH="+os.Getenv("PATH"), "HOME="+a.forge.Dir)
	return cmd
}

// SSH prepares one of the forge's commands, sent with plain ssh.
func (a *Actor) SSH(words ...string) *exec.Cmd {
	return a.Command(a.forge.Dir, "ssh", append(a.ssh()[1:], "ssh://git@"+a.forge.SSH, "--", quote(words))...)
}

// Run sends one of the forge's commands.
func (a *Actor) Run(words ...string) Result {
	a.forge.t.Helper()
	return Run(a.forge.t, a.SSH(words...))
}

// JSON sends a command that must succeed, and decodes its output.
func JSON[Out any](a *Actor, words ...string) (out Out) {
	a.forge.t.Helper()
	if err := json.Unmarshal([]byte(a.Run(append([]string{"--json"}, words...)...).OK()), &out); err != nil {
		a.forge.t.Fatal(err)
	}
	return out
}

func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// Clone is an actor's copy of a repository.
type Clone struct {
	Dir   string
	Actor *Actor
}

// Files maps paths to content.
type Files map[string]string

// Clone makes a new copy.
func (a *Actor) Clone(repo string, flags ...string) *Clone {
	a.forge.t.Helper()
	dir, err := os.MkdirTemp(a.forge.Dir, a.Name+"-")
	if err != nil {
		a.forge.t.Fatal(err)
	}
	c := &Clone{dir, a}
	c.Git(append([]string{"clone", "--quiet", a.forge.URL(repo), "."}, flags...)...).OK()
	return c
}

// Git runs git in the clone.
func (c *Clone) Git(args ...string) Result {
	c.Actor.forge.t.Helper()
	return Run(c.Actor.forge.t, c.Actor.Command(c.Dir, "git", args...))
}

// Write changes files. One that starts with #! is executable.
func (c *Clone) Write(files Files) {
	c.Actor.forge.t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(c.Dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
			c.Actor.forge.t.Fatal(err)
		}
	}
}

// Commit writes files, commits everything, and returns the commit.
func (c *Clone) Commit(message string, files Files) string {
	c.Actor.forge.t.Helper()
	c.Write(files)
	c.Git("add", "--all").OK()
	c.Git("commit", "--quiet", "--allow-empty", "--message", message).OK()
	return c.Git("rev-parse", "HEAD").OK()
}
