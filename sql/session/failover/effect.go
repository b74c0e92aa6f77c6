package failover

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/mysql"
	"github.com/txdb/txdb/sql/parser"
)

// Effect is what a statement does to the transaction block, if it succeeds.
type Effect struct {
	Kind EffectKind
	Tag  string // its command tag, if it does nothing but begin or roll back
	AsOf string // the argument of its AS OF SYSTEM TIME
}

// EffectKind says whether a statement begins a block, ends one, or neither.
type EffectKind uint8

// The kinds. AND CHAIN is two effects.
const (
	Unknown EffectKind = iota
	Works              // inside the block if there is one, and otherwise in a transaction that commits
	Begins
	Commits // or prepares
	RollsBack
	// Reads is Works for a statement that looks like a read. It changes nothing outside a block
	// before its backend has forewarned the gateway.
	Reads
)

// IsWork reports whether the statement leaves the block as it is.
func (k EffectKind) IsWork() bool { return k == Works || k == Reads }

// UnknownEffects are those of a statement that may do anything.
var UnknownEffects = []Effect{{Kind: Unknown}}

var (
	workEffects = []Effect{{Kind: Works}}
	readEffects = []Effect{{Kind: Reads}}
)

// workOf returns the effects of SQL that controls no transaction, given how it starts.
func workOf(head string) []Effect {
	if parser.MayOnlyRead(head) {
		return readEffects
	}
	return workEffects
}

// Effects returns those of a query's statements. The caller must not change them.
func (st *State) Effects(sql string) []Effect { return st.effects(sql, st.Facts.MySQL) }

// HeadEffects returns those of a single statement, given only how it starts.
func (st *State) HeadEffects(head string) []Effect {
	if !st.Facts.MySQL && parser.StartsWork(head) {
		return workOf(head)
	}
	return UnknownEffects
}

// StatementEffects returns those of a prepared statement.
func (st *State) StatementEffects(name string) []Effect {
	stmt := st.Statements[name]
	switch {
	case stmt == nil:
		return UnknownEffects
	case stmt.FromSQL:
		return workEffects
	}
	return st.effects(stmt.Text, stmt.MySQL)
}

// PortalEffects returns those of any portal that was open at the last ReadyForQuery.
func (st *State) PortalEffects() []Effect {
	if st.Facts.ControlPortal {
		return UnknownEffects
	}
	return workEffects
}

func (st *State) effects(sql string, isMySQL bool) (effects []Effect) {
	if isMySQL {
		return st.effectsMySQL(sql)
	}
	if !parser.MayControl(sql) {
		return workOf(sql)
	}
	parsed, err := parser.Parse(sql)
	if err != nil { // it may be the start of another dialect
		return UnknownEffects
	}
	for _, raw := range parsed {
		effects = append(effects, effectsOf(raw.Stmt)...)
	}
	return effects
}

func effectsOf(node *pg.Node) []Effect {
	set := node.GetVariableSetStmt()
	if strings.EqualFold(set.GetName(), mysql.DialectSetting) {
		return UnknownEffects
	}
	if set.GetName() == "TRANSACTION" {
		return []Effect{{Kind: Works, AsOf: asOfText(set.Args)}}
	}
	switch stmt := node.GetTransactionStmt(); stmt.GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return []Effect{{Begins, "BEGIN", asOfText(stmt.Options)}}
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return []Effect{{Begins, "START TRANSACTION", asOfText(stmt.Options)}}
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_PREPARE:
		return ending(Effect{Kind: Commits}, stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return ending(Effect{Kind: RollsBack, Tag: "ROLLBACK"}, stmt.Chain)
	}
	return workEffects // COMMIT PREPARED too, which a block refuses
}

// ending returns the effects of a command that ends a block, and with AND CHAIN begins the next.
func ending(end Effect, chain bool) []Effect {
	if chain {
		return []Effect{end, {Kind: Begins}}
	}
	return []Effect{end}
}

func asOfText(modes []*pg.Node) string {
	for _, mode := range modes {
		if name, text := parser.TransactionMode(mode); name == parser.AsOfOption {
			return text
		}
	}
	return ""
}

func (st *State) effectsMySQL(sql string) (effects []Effect) {
	for !mysql.IsBlank(sql) {
		stmt, rest, err := mysql.Parse(sql)
		if err != nil || stmt == nil || stmt.Outline() == nil {
			return UnknownEffects
		}
		switch m := stmt.Outline(); m.Action {
		case mysql.Begin: // it commits first
			effects = append(effects, ending(Effect{Kind: Commits}, true)...)
		case mysql.XAStart:
			effects = append(effects, Effect{Kind: Begins})
		case mysql.Commit, mysql.XAPrepare, mysql.XACommit, mysql.XACommitOnePhase, mysql.XARollback:
			effects = append(effects, ending(Effect{Kind: Commits}, m.Chain)...)
		case mysql.Rollback:
			effects = append(effects, ending(Effect{Kind: RollsBack, Tag: m.Tag}, m.Chain)...)
		default:
			effects = append(effects, workOf(sql)...)
			if !st.Facts.Autocommit {
				effects = append(effects, Effect{Kind: Begins}) // after, as only the use of a table opens a block
			}
		}
		sql = rest
	}
	return effects
}
