package tests

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/txdb/txdb"
)

// renew writes a new certificate over the files of an old one.
func renew(t *testing.T, files txdb.Access) {
	fresh := withCertificate(t, txdb.Access{})
	must(t, os.Rename(fresh.TLSCert, files.TLSCert))
	must(t, os.Rename(fresh.TLSKey, files.TLSKey))
}

func TestReloadInACluster(t *testing.T) {
	t.Parallel()
	files := withCertificate(t, txdb.Access{Password: "first"})
	peerFiles := withCertificate(t, txdb.Access{})
	servers := found(t, 3, txdb.Config{Access: files, Cluster: withPeerTLS(txdb.Cluster{}, peerFiles)})
	verified := func(s *txdb.Server) string {
		return strings.Replace(s.URL(), "sslmode=require", "sslmode=verify-full&channel_binding=require&sslrootcert="+files.TLSCert, 1)
	}
	open := connect(t, verified(servers[0]))
	renew(t, files)
	renew(t, peerFiles)
	for _, server := range servers {
		must(t, server.ReloadCertificates())
		equal(t, logIn(t, verified(server)), "ok")
	}
	for i, server := range servers {
		password := strings.Repeat("new", i+1)
		must(t, server.SetPassword(t.Context(), password))
		equal(t, logIn(t, verified(server)), "ok")
		equal(t, logIn(t, as(verified(servers[(i+1)%3]), "postgres", password)), "ok")
		equal(t, logIn(t, as(verified(server), "postgres", "first")), wrongPassword("postgres"))
	}
	equal(t, open.try("SELECT 1"), "1")

	// The newcomer has only the new certificate, so it and the members must both show and trust that one.
	member := open.try("SELECT peer_address FROM txdb_nodes LIMIT 1")
	joining := withPeerTLS(txdb.Cluster{PeerListen: peerAddress(t), Join: member}, peerFiles)
	newcomer := start(t, txdb.Config{Dir: t.TempDir(), Cluster: joining})
	equal(t, connect(t, as(newcomer, "postgres", "newnewnew")).try("SELECT count(*) FROM txdb_nodes"), "4")
}

func testHangUp(t *testing.T, binary string) {
	files, passwordFile := withCertificate(t, txdb.Access{}), t.TempDir()+"/password"
	write := func(path, text string) { must(t, os.WriteFile(path, []byte(text), 0o600)) }
	write(passwordFile, "first\n")
	server := serve(t, binary, "--memory", "--password-file", passwordFile, "--tls-cert", files.TLSCert, "--tls-key", files.TLSKey)
	hangUp := func(logged string) {
		before := strings.Count(server.Log(), logged)
		must(t, server.Signal(syscall.SIGHUP))
		eventually(t, "the log says "+logged, func() bool { return strings.Count(server.Log(), logged) > before })
	}
	base, _, _ := strings.Cut(server.URL("postgres"), "?")
	with := func(password string) string {
		return as(base+"?sslmode=verify-full&sslrootcert="+files.TLSCert, "postgres", password)
	}

	connect(t, with("first")).do("ALTER ROLE postgres PASSWORD 'altered'")
	renew(t, files)
	hangUp("reloaded")
	equal(t, logIn(t, with("altered")), "ok")

	write(passwordFile, "second\r\n")
	write(files.TLSKey, "not a key")
	hangUp("has the new password")
	equal(t, strings.Contains(server.Log(), "keeping the old certificate"), true)
	equal(t, logIn(t, with("second")), "ok")

	write(passwordFile, "")
	hangUp("is empty")
	equal(t, logIn(t, with("second")), "ok")
}
