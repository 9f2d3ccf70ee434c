package environments

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// postgresEntry has the habits of the official image's: as root it needs gosu, and it fills the data folder
// through a first server that has only a Unix socket.
const postgresEntry = `#!/bin/sh -e
test "$(id -u)" != 0 || exec gosu postgres "$0" "$@"
mkdir -p "$PGDATA"
chmod 700 "$PGDATA"
chmod 3775 /var/run/postgresql
initdb --username=postgres --no-sync --auth="$POSTGRES_HOST_AUTH_METHOD"
pg_ctl --options="-c listen_addresses=''" --wait start
psql --username=postgres --command="create database $POSTGRES_DB"
pg_ctl --mode=fast --wait stop
exec "$@"
`

// postgresImage is made of this machine's PostgreSQL, as Debian installs it.
func postgresImage(t *testing.T) registry.Image {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(installed) == 0 {
		t.Fatal("PostgreSQL is missing; run scripts/need-test-tools")
	}
	bin := filepath.Dir(installed[0])
	top := filepath.Dir(bin)
	programs := registry.FromHost(t, "/bin/sh", "/usr/bin/id", "/bin/mkdir", "/bin/chmod", "/usr/bin/locale", top+"/lib/plpgsql.so", top+"/lib/dict_snowball.so",
		bin+"/postgres", bin+"/initdb", bin+"/pg_ctl", bin+"/psql", bin+"/pg_isready")
	data := []string{"/usr/share/zoneinfo/UTC"}
	err := filepath.WalkDir("/usr/share/postgresql/"+filepath.Base(top), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data = append(data, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	shared := registry.Copy(t, data...)
	maps.Copy(shared, registry.Files{"usr/local/bin/entry": postgresEntry, "run/postgresql/": "", "var/run": "-> /run", "var/lib/postgresql/data/": ""})
	return registry.Image{Layers: [][]byte{programs.Layer(), shared.Layer()}, Config: v1.Config{
		Env:        []string{"PATH=/usr/local/bin:/usr/bin:/bin:" + bin, "PGDATA=/var/lib/postgresql/data", "LANG=C"},
		Entrypoint: []string{"entry"}, Cmd: []string{"postgres"}, ExposedPorts: map[string]struct{}{"5432/tcp": {}},
	}}
}

func TestACheckPassesWithPostgreSQLAsItsService(t *testing.T) {
	name, _ := registry.Start(t).Push("postgres:1", postgresImage(t))
	rig.AsEachUser(t, func(t *testing.T, f *rig.Forge) {
		p := newProject(t, f, "demo", policyOf(`psql "$DATABASE_URL" -At -v ON_ERROR_STOP=1 -c 'create table t as select 6 * 7 as n' -c 'select n from t'`, `
  image: %[1]q
  env: {DATABASE_URL: "postgres://postgres@db/app"}
  services:
    - {name: db, image: %[1]q, hosts: [db], env: {POSTGRES_HOST_AUTH_METHOD: trust, POSTGRES_DB: app}, ready: pg_isready}`, name))
		p.propose("change")
		p.check("change", "passed", "\n42\n")
		p.Admin.Run("place", "promote", "demo", "change").OK()
	}, loopback)
}

func TestServicesComeBackWhenARunWakes(t *testing.T) {
	t.Parallel()
	p := newProject(t, rig.Start(t), "demo", policyOf("", `
  env: {PORT: 8000}
  services:
    - name: web
      env: {WORD: served}
      run: mkdir /tmp/www; echo $WORD >/tmp/www/index.html; exec python3 -m http.server -b 127.0.0.1 -d /tmp/www $PORT
      ready: bash -c 'true </dev/tcp/127.0.0.1/$PORT'`))
	const fetch = `bash -c 'exec 3<>/dev/tcp/127.0.0.1/$PORT; printf "GET / HTTP/1.0\r\n\r\n" >&3; echo $0 $(tail -1 <&3)$WORD'`
	p.run("bailey step first -- "+fetch+" before; bailey sleep 10ms; "+fetch+" after", "succeeded", "before served\n", "after served")
}

func TestAServiceAnswersToItsHostNames(t *testing.T) {
	t.Parallel()
	const fetch = `python3 -c 'import urllib.request as u; print("status", u.urlopen("http://%s:8000").status)'` // which heeds the proxy's variables
	p := newProject(t, rig.Start(t), "demo", policyOf("", `
  services:
    - {name: web, hosts: [web, files.internal], run: python3 -m http.server -b 127.0.0.1 8000, ready: %q}`, fmt.Sprintf(fetch, "web")))
	p.run(fmt.Sprintf(fetch, "files.internal"), "succeeded", "status 200")
}

func TestAServiceThatFailsShowsItsLog(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	idle, _ := r.Push("idle:1", versioned("1"))
	secret := rig.Secret()
	p := newProject(t, rig.Start(t, loopback), "demo", "")
	p.propose("change")
	for _, c := range [][]string{
		{`run: 'echo no room for ` + secret[:10] + `""` + secret[10:] + `; exit 3', ready: "false"`, "the service db failed with exit status 3", "no room for"},
		{`run: sleep 1000, ready: "false", timeout: 100ms`, "the service db was not ready within 100ms"},
		{`image: "` + idle + `"`, "no command for the service db"},
	} {
		p.push(rig.Files{".bailey/policy.yaml": policyOf("true", "{services: [{name: db, %s}]}", c[0])})
		run := p.run("true", "failed", c[1:]...)
		check := p.check("change", "failed", c[1:]...)
		if strings.Contains(check.Output+p.Admin.Run("run", "logs", "demo", run.ID).OK(), secret) {
			t.Error("the service's log is not masked")
		}
	}
}
