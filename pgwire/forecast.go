package pgwire

import (
	"unsafe"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/session"
)

// forecast is what a round's requests do to the transaction if they all succeed.
// An error only cuts a round short, so it cannot commit more than this foresees.
// A gateway needs it only when a round takes several messages or loses its host.
type forecast struct {
	inBlock, mayCommit bool
	// asOf is the moment that the first transaction asks for, and present says that something else is done too.
	asOf           string
	present, ended bool
	// rollback is the tag of a round that does nothing but roll back.
	rollback string
	effects  int

	portal        []session.Effect // the unnamed one's, if the round bound it
	controlPortal bool             // a named one may do more than work
}

// add takes in a batch, given the session's state before it.
func (f *forecast) add(b *batch, state *session.State) {
	parsed := map[string][]session.Effect{}
	for kind, body := range b.messages() {
		switch kind {
		case 'Q':
			if sql := body.string(); body.short {
				f.apply(session.UnknownEffects)
			} else {
				f.apply(state.Effects(string(sql)))
			}
		case 'P':
			name := string(body.string())
			if head, sql := body.rest, body.string(); body.short {
				parsed[name] = state.HeadEffects(string(head))
			} else {
				parsed[name] = state.Effects(string(sql))
			}
			f.analyse(parsed[name])
		case 'B':
			portal, name := body.string(), string(body.string())
			effects, known := parsed[name]
			if !known {
				effects = state.StatementEffects(name)
				parsed[name] = effects
			}
			f.analyse(effects)
			if body.short {
				f.apply(session.UnknownEffects)
			} else if len(portal) == 0 {
				f.portal = effects
			} else if len(effects) != 1 || effects[0].Kind != session.Works {
				f.controlPortal = true
			}
		case 'E':
			switch named := len(body.string()) > 0; {
			case !named && f.portal != nil:
				f.apply(f.portal)
			case f.controlPortal:
				f.apply(session.UnknownEffects)
			default:
				f.apply(state.PortalEffects())
			}
		}
	}
}

// analyse notes a Parse or a Bind, which may read the catalog.
func (f *forecast) analyse(effects []session.Effect) {
	for _, e := range effects {
		if e.Kind == session.Works && e.AsOf == "" && (f.asOf == "" || f.ended) {
			f.present = true
		}
	}
}

func (f *forecast) apply(effects []session.Effect) {
	for _, e := range effects {
		if f.ended || e.Kind == session.Unknown || e.AsOf != "" && f.asOf != "" || e.AsOf == "" && f.asOf == "" && e.Kind != session.Begins {
			f.present = true
		} else if e.AsOf != "" {
			f.asOf = e.AsOf
		}
		f.effects, f.rollback = f.effects+1, ""
		if e.Kind == session.RollsBack && f.effects == 1 {
			f.rollback = e.Tag
		}
		switch e.Kind {
		case session.Unknown:
			f.mayCommit = true
		case session.Works:
			f.mayCommit = f.mayCommit || !f.inBlock
		case session.Begins:
			f.inBlock = true
		case session.Commits:
			f.mayCommit, f.inBlock, f.ended = true, false, true
		case session.RollsBack:
			f.inBlock, f.ended = false, true
		}
	}
}

// asOf returns the argument of AS OF SYSTEM TIME if a batch, outside a block, does
// nothing but begin such a transaction and work in it. For most batches it reads
// one word of each statement.
func (b *batch) asOf(state *session.State) string {
	for kind, body := range b.messages() {
		if kind == 'P' || kind == 'B' {
			body.string()
		} else if kind != 'Q' {
			continue
		}
		text := body.string()
		if kind == 'B' && !state.StatementMayStartAsOf(text) || kind != 'B' && !parser.MayStartAsOf(unsafe.String(unsafe.SliceData(text), len(text))) {
			continue
		}
		var f forecast
		f.add(b, state)
		if !f.present {
			return f.asOf
		}
		break
	}
	return ""
}
