//go:build unix

package producers

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// postgres is a server of the test's own, on loopback.
type postgres struct{ bin, port string }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startPostgres(t *testing.T) postgres {
	plugins, _ := filepath.Glob("/usr/lib/postgresql/*/lib/wal2json.so")
	if len(plugins) == 0 {
		t.Skip("PostgreSQL with wal2json is not installed; on Debian 12, run apt-get install postgresql-15 postgresql-15-wal2json")
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	server := postgres{bin: filepath.Join(filepath.Dir(plugins[0]), "..", "bin")}
	_, server.port, _ = net.SplitHostPort(listener.Addr().String())
	must(t, listener.Close())

	dir, owner := serverFolder(t)
	run := func(program string, args ...string) {
		command := exec.Command(filepath.Join(server.bin, program), args...) //nolint:noctx // It also runs after the test's context has ended.
		command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
	run("initdb", "--pgdata=data", "--username=test", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	options := "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c wal_level=logical -c fsync=off -c timezone=Asia/Kolkata -p " + server.port
	run("pg_ctl", "--pgdata=data", "--log=log", "--options="+options, "--wait", "start")
	t.Cleanup(func() { run("pg_ctl", "--pgdata=data", "--mode=immediate", "--wait", "stop") })
	return server
}

// serverFolder returns one for the server's files, and whom the server runs as. PostgreSQL refuses to run as root.
func serverFolder(t *testing.T) (string, *syscall.Credential) {
	if os.Geteuid() != 0 {
		return t.TempDir(), nil
	}
	account, err := user.Lookup("postgres")
	must(t, err)
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // That user could not enter the test's own folder.
	must(t, errors.Join(uidErr, gidErr, err, os.Chown(dir, uid, gid)))
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// run sends a script to a database, and returns the lines that it prints.
func (p postgres) run(t *testing.T, database, script string, args ...any) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), filepath.Join(p.bin, "psql"), "--host=127.0.0.1", "--port="+p.port, "--username=test", "--dbname="+database,
		"--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1")
	var problems bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(fmt.Sprintf(script, args...)), &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("psql: %v\n%s", err, problems.String())
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}
