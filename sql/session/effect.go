package session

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

// EffectKind is a kind of Effect.
type EffectKind uint8

// The kinds. AND CHAIN is two effects.
const (
	Unknown EffectKind = iota
	Works              // inside the block if there is one, and otherwise in a transaction that commits
	Begins
	Commits // or prepares
	RollsBack
)

// UnknownEffects are those of a statement that may do anything.
var UnknownEffects = []Effect{{Kind: Unknown}}

var workEffects = []Effect{{Kind: Works}}

// Effects returns those of a query's statements. The caller must not change them.
func (st *State) Effects(sql string) []Effect { return st.effects(sql, st.facts.MySQL) }

// HeadEffects returns those of a single statement, given only how it starts.
func (st *State) HeadEffects(head string) []Effect {
	if !st.facts.MySQL && parser.StartsWork(head) {
		return workEffects
	}
	return UnknownEffects
}

// StatementEffects returns those of a prepared statement.
func (st *State) StatementEffects(name string) []Effect {
	var info statementInfo
	text, err := decodeRecord(st.records[recordKey(statementRecord, name)], &info)
	switch {
	case err != nil:
		return UnknownEffects
	case info.FromSQL:
		return workEffects
	}
	return st.effects(text, info.MySQL)
}

// PortalEffects returns those of any portal that was open at the last ReadyForQuery.
func (st *State) PortalEffects() []Effect {
	if st.facts.ControlPortal {
		return UnknownEffects
	}
	return workEffects
}

// mayControl reports whether the statement may begin or end a transaction.
func (stmt *statement) mayControl() bool {
	return stmt.node.GetTransactionStmt() != nil || stmt.mysql != nil && stmt.own
}

func (st *State) effects(sql string, isMySQL bool) (effects []Effect) {
	if isMySQL {
		return st.effectsMySQL(sql)
	} else if !parser.MayControl(sql) {
		return workEffects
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
	if set := node.GetVariableSetStmt(); strings.EqualFold(set.GetName(), mysql.DialectSetting) {
		return UnknownEffects
	} else if set.GetName() == "TRANSACTION" {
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

func ending(end Effect, chain bool) []Effect {
	if chain {
		return []Effect{end, {Kind: Begins}}
	}
	return []Effect{end}
}

func asOfText(modes []*pg.Node) string {
	for _, mode := range modes {
		if name, text := modeSetting(mode); name == parser.AsOfOption {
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
		case mysql.Begin:
			effects = append(effects, ending(Effect{Kind: Commits}, true)...)
		case mysql.XAStart:
			effects = append(effects, Effect{Kind: Begins})
		case mysql.Commit, mysql.XAPrepare, mysql.XACommit, mysql.XACommitOnePhase, mysql.XARollback:
			effects = append(effects, ending(Effect{Kind: Commits}, m.Chain)...)
		case mysql.Rollback:
			effects = append(effects, ending(Effect{Kind: RollsBack, Tag: m.Tag}, m.Chain)...)
		default:
			effects = append(effects, workEffects...)
			if !st.facts.Autocommit {
				effects = append(effects, Effect{Kind: Begins}) // after, as only the use of a table opens a block
			}
		}
		sql = rest
	}
	return effects
}
