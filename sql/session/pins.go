package session

import "strings"

// pins are the things that a session holds and that cannot move to another server.
type pins struct {
	AdvisoryLocks, Listening, Temporary, HeldCursors bool `json:",omitempty"`
}

// pins leaves out what a rollback would undo.
func (s *Session) pins() pins {
	p := pins{AdvisoryLocks: s.advisoryLocks > 0}
	if s.mayListen {
		p.Listening = len(s.client.Channels()) > 0
	}
	if schema := s.conn.Catalog().Temporary; schema != 0 {
		for range s.manager.engine.Catalog().Dependents(schema) {
			p.Temporary = true
			break
		}
	}
	if s.mayHold {
		for _, cursor := range s.portals {
			p.HeldCursors = cursor.hold && (s.tx.txn == nil || cursor.serial <= s.tx.before.portals)
			if p.HeldCursors {
				break
			}
		}
	}
	return p
}

func (p pins) String() string {
	var names []string
	add := func(held bool, name string) {
		if held {
			names = append(names, name)
		}
	}
	add(p.AdvisoryLocks, "advisory locks")
	add(p.Listening, "LISTEN subscriptions")
	add(p.Temporary, "temporary objects")
	add(p.HeldCursors, "cursors WITH HOLD")
	return strings.Join(names, " and ")
}
