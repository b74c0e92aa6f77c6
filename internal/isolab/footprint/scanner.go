package footprint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

var (
	// localCommands touch nothing outside their session, and take no snapshot.
	localCommands = strings.Fields("BEGIN START COMMIT END ROLLBACK ABORT SAVEPOINT RELEASE SET RESET SHOW DEALLOCATE NOTIFY UNLISTEN " +
		"DISCARD CLOSE")
	// dataCommands name all that they touch.
	dataCommands = strings.Fields("SELECT WITH VALUES TABLE ( INSERT UPDATE DELETE MERGE REPLACE COPY EXPLAIN CALL DO")
	// dataOnlyCommands are opaque, but leave the schema alone.
	dataOnlyCommands = strings.Fields("LOCK DECLARE FETCH MOVE EXECUTE PREPARE TRUNCATE LISTEN XA SET COMMIT ROLLBACK")

	opaqueInCode   = strings.Fields("LOCK TRUNCATE CONSTRAINTS")
	definingInCode = strings.Fields("EXECUTE CREATE ALTER DROP REFRESH GRANT REVOKE")
	probingWords   = strings.Fields("NOWAIT LOCKED CONFLICT MERGE IGNORE DUPLICATE EXCEPTION")

	// opaqueNames matches the functions and views that show other sessions, act on them, or run SQL from a string.
	opaqueNames = regexp.MustCompile(`^(PG_(LOCKS|STAT_\w+|SEQUENCES|SEQUENCE_LAST_VALUE|PREPARED_XACTS|\w*BLOCKING_PIDS|\w+_BACKEND|` +
		`SLEEP\w*|CURRENT_(XACT\w+|SNAPSHOT)|XACT_\w+|EXPORT_SNAPSHOT)|TXID_\w+|TXDB_\w+|DBLINK\w*|\w+_TO_XML\w*|TS_STAT|CROSSTAB\d?|` +
		`LO_(CREATE?|OPEN|GET|PUT|UNLINK|FROM_BYTEA)|SLEEP|XMAX|LAST_VALUE|IS_CALLED)$`)
	advisoryNames = regexp.MustCompile(`^(PG_(TRY_)?ADVISORY_\w+|GET_LOCK|RELEASE_\w*LOCKS?|IS_(FREE|USED)_LOCK)$`)
)

// IsLocal reports whether a statement takes no snapshot, and affects others only by ending a transaction.
func IsLocal(s sqltext.Statement) bool {
	if len(s.Tokens) == 0 {
		return true
	}
	switch control, _ := s.Control(); {
	case control != sqltext.None && control != sqltext.Commit && control != sqltext.Rollback:
		return false
	case s.Starts("SET", "CONSTRAINTS"), s.Starts("SET", "TRANSACTION", "SNAPSHOT"), s.Starts("SET", "GLOBAL"), s.Index("SELECT") > 0:
		return false
	}
	return slices.Contains(localCommands, s.Tokens[0].Text)
}

// scanner finds the access of one statement.
type scanner struct {
	access
	*catalog
	dialect sqltext.Dialect
	// fixedText says that a constant in the statement is the same in every run, as in a spec.
	fixedText bool
	visited   map[any]bool
	callsCode bool
}

func (sc *scanner) statement(s sqltext.Statement) {
	switch {
	case s.Starts("DISCARD", "ALL"):
		sc.unlockAdvisory()
	case IsLocal(s):
	case sc.unreadable:
		sc.opaque, sc.defines = true, true
	case s.Starts("DO"):
		for _, token := range s.Tokens {
			if token.Kind == sqltext.Quoted {
				sc.code(tokensOf(unquote(token.Text)))
			}
		}
	case s.Starts("SET") && s.Index("SELECT") > 0, slices.Contains(dataCommands, s.Tokens[0].Text) && !createsTable(s):
		sc.scan(s.Tokens)
		sc.scan(sc.implicit)
	default:
		sc.opaque = true
		sc.defines = !slices.Contains(dataOnlyCommands, s.Tokens[0].Text)
	}
}

// createsTable reports whether a statement is SELECT ... INTO a table.
func createsTable(s sqltext.Statement) bool {
	into := s.Index("INTO")
	return s.Starts("SELECT") && into > 0 && into+1 < len(s.Tokens) && s.Tokens[into+1].Text != "@"
}

// unquote returns the contents of a string, in single or dollar quotes.
func unquote(text string) string {
	if delimiter, _, _ := strings.Cut(text[1:], "$"); text[0] == '$' {
		return strings.TrimSuffix(text[len(delimiter)+2:], "$"+delimiter+"$")
	}
	return strings.ReplaceAll(text[strings.Index(text, "'")+1:len(text)-1], "''", "'")
}

// code scans the body of a function.
func (sc *scanner) code(body []sqltext.Token) {
	w := words(body)
	sc.callsCode = true
	sc.defines = sc.defines || w.hasAny(definingInCode)
	for i := range w {
		sc.commits = sc.commits || w.isOneOf(i, "COMMIT", "ROLLBACK") && w.text(i-1) != "ON"
	}
	sc.opaque = sc.opaque || sc.defines || sc.commits || w.hasAny(opaqueInCode)
	sc.scan(body)
}

// unlockAdvisory is for a statement that matters only if some session takes an advisory lock.
func (sc *scanner) unlockAdvisory() {
	sc.shares |= advisoryLocks
	sc.probes |= advisoryLocks
}

// once reports whether it is the first call with a key.
func (sc *scanner) once(key any) bool {
	first := !sc.visited[key]
	sc.visited[key] = true
	return first
}

// scan adds what some tokens name.
func (sc *scanner) scan(tokens []sqltext.Token) {
	w := words(tokens)
	locksRows := w.locksRows()
	for i := range w {
		name := w.name(i)
		if body := sc.functions[name]; body != nil && w.text(i+1) == "(" && sc.once(name) {
			sc.code(body)
		}
		switch r := sc.relations[name]; {
		case name == "" || w.text(i+1) == ".":
		case r != nil:
			sc.use(r, w.use(i, sc.dialect), locksRows)
			sc.noteOrder(r, w)
		case name == "PG_ADVISORY_UNLOCK_ALL": // a pool sends it between any two uses of a connection
			sc.unlockAdvisory()
		case advisoryNames.MatchString(name):
			sc.locks |= advisoryLocks
			sc.probes |= advisoryLocks
		case name == "NEXTVAL" || name == "SETVAL":
			sc.draws |= namedSequences
			sc.sorts |= namedSequences
		case opaqueNames.MatchString(name):
			sc.opaque = true
		}
	}
	if w.hasAny(probingWords) || w.text(0) == "REPLACE" {
		sc.probes |= sc.locked()
		sc.reads |= sc.writes
	}
}

// use adds one use of a relation. locksRows says that the statement has a clause such as FOR UPDATE.
func (sc *scanner) use(r *relation, how use, locksRows bool) {
	type key struct {
		*relation
		use
		bool
	}
	if !sc.once(key{r, how, locksRows}) {
		return
	}
	rows := sc.bit(&r.rows)
	sc.opaque = sc.opaque || r.hasRules
	sc.scan(r.onRead)
	for _, base := range sc.bases(r) {
		sc.use(base, how, locksRows)
	}
	if how&(reading|changing) != 0 {
		sc.reads |= rows
	}
	if how&changing != 0 || locksRows {
		sc.locks |= rows
	}
	if how != reading {
		sc.write(r, how)
	}
}

func (sc *scanner) write(r *relation, how use) {
	sc.writes |= sc.bit(&r.rows)
	sc.shares |= r.rows
	sc.defers = sc.defers || r.hasDeferrable
	sc.scan(r.onWrite)
	if r.timeColumns != nil {
		sc.stamps |= sc.bit(&r.clock)
		sc.draws |= r.clock
	}
	if how&inserting != 0 && r.serialColumns != nil {
		sc.draws |= sc.bit(&r.sequence)
	}
	for _, parent := range r.parents {
		sc.checkKey(parent.relation)
	}
	for _, child := range r.children {
		if how&changing != 0 && child.cascades {
			sc.use(child.relation, changing, false)
		} else if how&changing != 0 {
			sc.checkKey(child.relation)
		}
	}
}

// checkKey adds the look-up that a foreign key makes.
func (sc *scanner) checkKey(r *relation) {
	sc.reads |= sc.bit(&r.rows)
	sc.shares |= r.rows
}

// noteOrder notes whether the order of a relation's ids or times can show in the result. Otherwise they are only labels.
func (sc *scanner) noteOrder(r *relation, w words) {
	for _, kind := range []struct {
		columns []string
		object  *set
	}{{r.serialColumns, &r.sequence}, {r.timeColumns, &r.clock}} {
		for i := range w {
			if !slices.Contains(kind.columns, w.name(i)) && !w.sortsByPosition(i) || kind.columns == nil {
				continue
			}
			if w.hasOrdering() || sc.fixedText && w.equalsConstant(i) {
				sc.sorts |= sc.bit(kind.object)
			}
			if w.exceedsVariable(i, sc.fixedText) {
				sc.polls |= sc.bit(kind.object)
			}
		}
	}
	for _, base := range sc.bases(r) {
		if sc.once([2]any{base, &w[0]}) {
			sc.noteOrder(base, w)
		}
	}
}

// bases returns the relations that a view names.
func (c *catalog) bases(r *relation) (bases []*relation) {
	for i := range r.onRead {
		if base := c.relations[words(r.onRead).name(i)]; base != nil && r.isView {
			addOnce(&bases, base)
		}
	}
	return bases
}
