package gateway

import (
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/session/failover"
)

// forecast is what a round's requests do to the transaction if they all succeed, judged
// from their text. An error only cuts a round short, so the round cannot commit more
// than its forecast says. Making one parses SQL, so a proxy puts it off until a round
// takes several replies or loses its backend.
type forecast struct {
	inBlock   bool // a transaction block is open after the requests
	mayCommit bool

	// asOf is the argument of AS OF SYSTEM TIME in the round's first transaction, if it has one.
	asOf string
	// needsLeader says that the round does something besides reading at that moment.
	needsLeader bool
	firstEnded  bool // the round's first transaction has ended

	// rollbackTag is the command tag of a round that does nothing but roll back.
	rollbackTag string
	effectCount int

	unnamedPortal []failover.Effect // its effects, if the round bound it
	// namedPortalControls says that the round bound a named portal that may begin or end a transaction.
	namedPortalControls bool
}

// addBatch extends the forecast by a batch, given the session's state before that batch.
func (f *forecast) addBatch(b *batch, state *failover.State) {
	statements := map[string][]failover.Effect{} // the prepared statements that the batch names
	for kind, body := range b.messages() {
		switch kind {
		case protocol.Query:
			f.addQuery(&body, state)
		case protocol.Parse:
			f.addParse(&body, state, statements)
		case protocol.Bind:
			f.addBind(&body, state, statements)
		case protocol.Execute:
			f.addExecute(&body, state)
		}
	}
}

func (f *forecast) addQuery(body *protocol.Fields, state *failover.State) {
	sql := body.CString()
	if body.Truncated() {
		f.run(failover.UnknownEffects)
		return
	}
	f.run(state.Effects(string(sql)))
}

func (f *forecast) addParse(body *protocol.Fields, state *failover.State, statements map[string][]failover.Effect) {
	name := string(body.CString())
	head := body.Rest()
	sql := body.CString()
	if body.Truncated() {
		statements[name] = state.HeadEffects(string(head))
	} else {
		statements[name] = state.Effects(string(sql))
	}
	f.plan(statements[name])
}

func (f *forecast) addBind(body *protocol.Fields, state *failover.State, statements map[string][]failover.Effect) {
	portal := body.CString()
	name := string(body.CString())
	effects, known := statements[name]
	if !known {
		effects = state.StatementEffects(name)
		statements[name] = effects
	}
	f.plan(effects)
	switch {
	case body.Truncated():
		f.run(failover.UnknownEffects)
	case len(portal) == 0:
		f.unnamedPortal = effects
	case len(effects) != 1 || !effects[0].Kind.IsWork():
		f.namedPortalControls = true
	}
}

func (f *forecast) addExecute(body *protocol.Fields, state *failover.State) {
	portal := body.CString()
	switch {
	case len(portal) == 0 && f.unnamedPortal != nil:
		f.run(f.unnamedPortal)
	case f.namedPortalControls:
		f.run(failover.UnknownEffects)
	default:
		f.run(state.PortalEffects())
	}
}

// plan notes a Parse or a Bind. It reads the current catalog unless it is inside the transaction that reads the past.
func (f *forecast) plan(effects []failover.Effect) {
	inPastTransaction := f.asOf != "" && !f.firstEnded
	for _, e := range effects {
		if e.Kind.IsWork() && e.AsOf == "" && !inPastTransaction {
			f.needsLeader = true
		}
	}
}

// run notes the execution of statements.
func (f *forecast) run(effects []failover.Effect) {
	for _, e := range effects {
		if !f.fitsStandby(e) {
			f.needsLeader = true
		} else if e.AsOf != "" {
			f.asOf = e.AsOf
		}

		f.effectCount++
		f.rollbackTag = ""
		if e.Kind == failover.RollsBack && f.effectCount == 1 {
			f.rollbackTag = e.Tag
		}

		switch e.Kind {
		case failover.Unknown:
			f.mayCommit = true
		case failover.Works:
			f.mayCommit = f.mayCommit || !f.inBlock
		case failover.Reads: // the backend asks for a permit before it changes anything
		case failover.Begins:
			f.inBlock = true
		case failover.Commits:
			f.mayCommit = true
			f.endTransaction()
		case failover.RollsBack:
			f.endTransaction()
		}
	}
}

func (f *forecast) endTransaction() {
	f.inBlock = false
	f.firstEnded = true
}

// fitsStandby reports whether a statement can be the next of a round that holds just one transaction at a past moment.
func (f *forecast) fitsStandby(e failover.Effect) bool {
	switch {
	case f.firstEnded || e.Kind == failover.Unknown:
		return false
	case e.AsOf != "":
		return f.asOf == "" // the moment is chosen only once
	}
	return f.asOf != "" || e.Kind == failover.Begins
}

// pastOnlyMoment returns the argument of AS OF SYSTEM TIME if a batch, outside a block,
// does nothing but begin such a transaction and work in it. Otherwise it returns "".
func pastOnlyMoment(b *batch, state *failover.State) string {
	if !mayStartAsOf(b, state) {
		return ""
	}
	var f forecast
	f.addBatch(b, state)
	if f.needsLeader {
		return ""
	}
	return f.asOf
}

// mayStartAsOf is the cheap test that every round takes. For most statements it reads one word, and it copies nothing.
func mayStartAsOf(b *batch, state *failover.State) bool {
	for kind, body := range b.messages() {
		if kind == protocol.Parse || kind == protocol.Bind {
			body.CString() // the name of the new statement or portal
		}
		switch kind {
		case protocol.Query, protocol.Parse:
			sql := body.CString()
			if parser.MayStartAsOf(borrowString(sql)) {
				return true
			}
		case protocol.Bind:
			statement := body.CString()
			if state.StatementMayStartAsOf(statement) {
				return true
			}
		}
	}
	return false
}
