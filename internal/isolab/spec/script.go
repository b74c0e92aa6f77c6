package spec

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// ReadSetup reads a file as psql would run it, and returns a setup block for each statement.
func ReadSetup(path string, dialect sqltext.Dialect) ([]*Block, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(string(data), "PGDMP") {
		return nil, fmt.Errorf(`%s is an archive of pg_dump: make it SQL with "pg_restore --file"`, path)
	}
	text, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	script := &Block{Name: "setup", Session: NoSession, SQL: text, Path: path, Line: 1, Statements: dialect.Split(text)}
	return script.commands(dialect)
}

// isScript reports whether a block cannot be sent as one query.
func (b *Block) isScript(dialect sqltext.Dialect) bool {
	for token := range dialect.Tokens(b.SQL) {
		if token.Kind == sqltext.CopyData || token.Kind == sqltext.MetaCommand {
			return true
		}
	}
	return b.isDump()
}

// isDump looks for the statement with which pg_dump clears the search path.
func (b *Block) isDump() bool {
	return slices.ContainsFunc(b.Statements, func(s sqltext.Statement) bool {
		return s.Starts("SELECT", "PG_CATALOG", ".", "SET_CONFIG", "(", "'search_path'", ",", "''")
	})
}

// commands returns a block for each statement of a script.
func (b *Block) commands(dialect sqltext.Dialect) (blocks []*Block, err error) {
	isDump := b.isDump()
	if err := b.checkMetaCommands(dialect, isDump); err != nil {
		return nil, err
	}
	line, offset := b.Line, 0
	add := func(s sqltext.Statement) {
		s.Offset = 0
		blocks = append(blocks, &Block{
			Name: b.Name, Session: b.Session, SQL: s.SQL, Path: b.Path, Line: line, Statements: []sqltext.Statement{s},
		})
	}
	for _, s := range b.Statements {
		line += strings.Count(b.SQL[offset:s.Offset], "\n")
		offset = s.Offset
		if !isDump || !concernsOriginalServer(s) {
			add(s)
		}
	}
	if isDump {
		add(dialect.Split("RESET ALL")[0])
	}
	return blocks, nil
}

// checkMetaCommands refuses those of psql's commands that would change the result.
func (b *Block) checkMetaCommands(dialect sqltext.Dialect, isDump bool) error {
	for token := range dialect.Tokens(b.SQL) {
		if token.Kind != sqltext.MetaCommand {
			continue
		}
		command := strings.Fields(token.Text)[0]
		harmless := slices.Contains([]string{`\restrict`, `\unrestrict`, `\echo`, `\timing`}, command) ||
			strings.HasPrefix(token.Text, `\set ON_ERROR_STOP`) || isDump && (command == `\connect` || command == `\encoding`)
		if !harmless {
			line := b.Line + strings.Count(b.SQL[:token.Offset], "\n")
			return &Error{b.Path, line, command + " is a command of psql, which the lab does not run"}
		}
	}
	return nil
}

// concernsOriginalServer reports whether a statement of a dump names its roles or its database, or clears that for a restore.
func concernsOriginalServer(s sqltext.Statement) bool {
	if s.Starts("ALTER") {
		return s.Index("OWNER", "TO") > 0 || s.Index("DROP") > 0 ||
			s.Starts("ALTER", "DATABASE") || s.Starts("ALTER", "ROLE") || s.Starts("ALTER", "DEFAULT", "PRIVILEGES")
	}
	return s.Starts("GRANT") || s.Starts("REVOKE") || s.Starts("COMMENT") || s.Starts("DROP") ||
		s.Starts("CREATE", "DATABASE") || s.Starts("CREATE", "SCHEMA", "PUBLIC") || s.Starts("SET", "SESSION", "AUTHORIZATION")
}
