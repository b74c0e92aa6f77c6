package upstream

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

func TestConnInfoIsShownWithoutItsPassword(t *testing.T) {
	for _, c := range []struct{ text, password, shown string }{
		{"host=a  port = 1", "", "host=a  port = 1"},
		{`password = 'se cr\'et' user='a b' dbname=c\ d`, "se cr'et", `password=******** user='a b' dbname='c d'`},
		{"password=old sslpassword=secret password=secret", "secret", "password=******** sslpassword=******** password=********"},
		{"postgres://u:se%40cret@a:1,[::1]/d?sslsni=0", "se@cret", "user=u password=******** host=a,::1 port=1, dbname=d sslsni=0"},
		{"postgresql:///d?password=secret", "secret", "dbname=d password=********"},
	} {
		info, err := ParseConnInfo(c.text)
		if err != nil || info.get("password") != c.password || info.String() != c.shown {
			t.Errorf("%s: password %q, shown as %s, error %v", c.text, info.get("password"), info, err)
		}
	}
}

func TestErrorsQuoteNoPassword(t *testing.T) {
	for _, text := range []string{
		"password=my secret", "password=my secret=x", "password='secret", "postgres://u:my@secret@h/d", "postgres://u:secret/x@h/d",
		"postgres://u:secret%zz@h", "postgres://h?password=my&secret", "postgre://u:secret@h", "password=secret port=x",
		"password=secret sslmode=x",
	} {
		_, err := configure(&catalog.Subscription{Connection: text}, &catalog.Role{})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestRestrictedConnInfo(t *testing.T) {
	for text, want := range map[string]pgerr.Code{
		"host=a password=x sslrootcert=system require_auth=scram-sha-256": "",

		"host=a":                        pgerr.ProhibitedSQLStatementAttempted,
		"password=x password=''":        pgerr.ProhibitedSQLStatementAttempted,
		"password=x passfile=f":         pgerr.InsufficientPrivilege,
		"password=x sslkey=f":           pgerr.InsufficientPrivilege,
		"password=x sslrootcert=f":      pgerr.InsufficientPrivilege,
		"password=x host=a,/d":          pgerr.InsufficientPrivilege,
		"password=x require_auth=!md5":  pgerr.InsufficientPrivilege,
		"password=x require_auth=none":  pgerr.InsufficientPrivilege,
		"password=x service=production": pgerr.FeatureNotSupported,
	} {
		_, err := configure(&catalog.Subscription{Connection: text, PasswordRequired: true}, &catalog.Role{})
		if want == "" && err != nil || want != "" && !pgerr.Is(err, want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestTheEnvironmentIsNotRead(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:*:filed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	for _, name := range strings.Fields("PGPASSWORD PGHOST PGPORT PGUSER PGDATABASE PGOPTIONS PGSSLCERT PGSSLKEY PGSSLMODE") {
		t.Setenv(name, "inherited")
	}
	config, err := configure(&catalog.Subscription{}, &catalog.Role{Header: catalog.Header{Name: "ann"}})
	if err != nil {
		t.Fatal(err)
	}
	if config.Password != "" || config.Host != "localhost" || config.Database != "ann" || config.RuntimeParams["options"] != "" {
		t.Errorf("%+v", config)
	}
}
