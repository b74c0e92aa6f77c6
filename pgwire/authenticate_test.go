package pgwire

import (
	"crypto/tls"
	"net/netip"
	"testing"

	"github.com/txdb/txdb/sql/session"
)

func TestPlaintextFromElsewhere(t *testing.T) {
	here, elsewhere := netip.MustParseAddrPort("[::1]:1"), netip.MustParseAddrPort("192.0.2.1:1")
	for _, c := range []struct {
		security Security
		login    session.Login
		want     bool
	}{
		{Security{}, session.Login{Address: here}, true},
		{Security{}, session.Login{Address: elsewhere}, false},
		{Security{}, session.Login{Address: elsewhere, TLS: &tls.ConnectionState{}}, true},
		{Security{AllowPlaintext: true}, session.Login{Address: elsewhere}, true},
	} {
		if got := c.security.admits(&c.login); got != c.want {
			t.Errorf("%+v admits %+v: %v", c.security, c.login, got)
		}
	}
}
