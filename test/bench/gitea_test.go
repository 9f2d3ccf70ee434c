package bench

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// gitea is a Gitea on loopback with SQLite and otherwise its own defaults, and its one user, owner.
type gitea struct{ url, password string }

const giteaSettings = `RUN_MODE = prod
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

func startGitea(b *testing.B, binary string) gitea {
	dir, err := os.MkdirTemp("", "gitea-") //nolint:usetesting // another user must reach it
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	free.Close()
	g, settings := gitea{"http://" + free.Addr().String(), rand.Text()}, filepath.Join(dir, "app.ini")
	if err := os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, free.Addr().(*net.TCPAddr).Port), 0o600); err != nil {
		b.Fatal(err)
	}
	var attributes syscall.SysProcAttr
	if os.Geteuid() == 0 { // which Gitea refuses to be
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }); err != nil {
			b.Fatal(err)
		}
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(b.Context(), binary, append([]string{"--config", settings}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}, &attributes
		return cmd
	}
	rig.Run(b, command("migrate")).OK()
	rig.Run(b, command("admin", "user", "create", "--admin", "--username=owner", "--password="+g.password, "--email=owner@example.com", "--must-change-password=false")).OK()
	server := command("web")
	if err := server.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = server.Wait() })
	rig.Eventually(b, "Gitea listens", func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return g
}

func (g gitea) withPassword(path string) string {
	return strings.Replace(g.url, "://", "://owner:"+g.password+"@", 1) + path
}

// create posts fields, given as names and values, to the API.
func (g gitea) create(b *testing.B, path string, fields ...string) {
	var members []string
	for i := 0; i < len(fields); i += 2 {
		members = append(members, strconv.Quote(fields[i])+":"+strconv.Quote(fields[i+1]))
	}
	rig.Eventually(b, "Gitea has "+path, func() bool { // it learns of a push only after it has answered
		response, err := http.Post(g.withPassword("/api/v1/"+path), "application/json", strings.NewReader("{"+strings.Join(members, ",")+"}"))
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusCreated && response.StatusCode != http.StatusNotFound {
			b.Fatalf("%s: %s", path, response.Status)
		}
		return response.StatusCode == http.StatusCreated
	})
}

func (g gitea) signIn(b *testing.B, r *pageReader) {
	response, err := r.PostForm(g.url+"/user/login", url.Values{"user_name": {"owner"}, "password": {g.password}})
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if response.Request.URL.Path != "/" {
		b.Fatalf("signing in to Gitea ends at %s", response.Request.URL)
	}
}
