package session

import (
	"strings"

	"github.com/txdb/txdb/pgwire/auth"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// hideKeys takes out of an error's detail the keys that the user may not read.
func (s *Session) hideKeys(e *pgerr.Error) {
	var pairs []string
	for key := e.Keys; key != nil; key = key.Next {
		if !s.conn.MayReadKey(key.Stored) {
			pairs = append(pairs, key.Phrase, key.Hidden)
		}
	}
	if pairs != nil {
		e.Detail = strings.NewReplacer(pairs...).Replace(e.Detail)
	}
}

// visible returns a lock without its key, if the user may not read that.
func (s *Session) visible(l txn.LockInfo) txn.LockInfo {
	if l.KeyText != "" && !s.conn.MayReadKey(l.Key) {
		l.KeyText = ""
	}
	return l
}

// mayWatch reports whether the user may see what another session does.
func (s *Session) mayWatch(other *Session) bool {
	user := s.user()
	return user.Has(other.login.Role) || user.Has(catalog.ReadAllStats)
}

// maxShownQuery is how many bytes of another session's query are shown.
const maxShownQuery = 16 << 10

func shownQuery(query string) string {
	return auth.Redact(strings.ToValidUTF8(query[:min(len(query), maxShownQuery)], ""))
}

// signalWords holds the parts in which the refusals of a cancel and of a termination differ.
type signalWords struct{ action, ofSuperusers, whose, this string }

var (
	canceling   = signalWords{"cancel query", "cancel queries", "query is being canceled", "cancel this query"}
	terminating = signalWords{"terminate process", "terminate processes", "process is being terminated", "terminate this process"}
)

func (s *Session) maySignal(target *Session, words signalWords) error {
	cat := s.conn.Catalog()
	refusal := pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", words.action)
	switch {
	case !cat.User.Super && cat.Authority(target.login.Role, 0).Super:
		return refusal.WithDetail("Only roles with the SUPERUSER attribute may %s of roles with the SUPERUSER attribute.", words.ofSuperusers)
	case !cat.User.Has(target.login.Role) && !cat.User.Has(catalog.SignalBackend):
		return refusal.WithDetail(`Only roles with privileges of the role whose %s or with privileges of the "pg_signal_backend" role may %s.`, words.whose, words.this)
	}
	return nil
}

// requireSuperuser refuses the named function to other roles.
func (s *Session) requireSuperuser(function string) error {
	if s.user().Super {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied for function %s", function)
}

// roleName is NULL for a role that was dropped.
func (s *Session) roleName(oid catalog.OID) any {
	if role := s.conn.Catalog().Role(oid); role != nil {
		return role.Name
	}
	return nil
}
