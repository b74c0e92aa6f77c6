package pgwire

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/types"
)

const (
	// protocolOptionPrefix starts the name of an extension of the protocol. txdb knows none.
	protocolOptionPrefix = "_pq_."
	maxIdentifierBytes   = 63
)

// parseStartupMessage reads the names and values that follow the protocol version.
func parseStartupMessage(f *protocol.Fields) (login session.Login, unknownOptions []string, err error) {
	for {
		name := string(f.CString())
		if name == "" {
			break
		}
		value := string(f.CString())
		if f.Truncated() {
			break
		}
		if err := parser.CheckText(name + value); err != nil {
			return login, nil, err
		}
		if strings.HasPrefix(name, protocolOptionPrefix) {
			unknownOptions = append(unknownOptions, name)
		} else if err := applyParameter(&login, name, value); err != nil {
			return login, nil, err
		}
	}
	if f.Finish() != nil {
		return login, nil, pgerr.New(pgerr.ProtocolViolation, "invalid startup packet layout: expected terminator as last byte")
	}
	if login.User == "" {
		return login, nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "no PostgreSQL user name specified in startup packet")
	}
	login.Database = cmp.Or(login.Database, login.User)
	return login, unknownOptions, nil
}

func applyParameter(login *session.Login, name, value string) error {
	switch name {
	case "user":
		login.User = truncateName(value)
	case "database":
		login.Database = truncateName(value)
	case "replication":
		login.Replication = value == "database"
		if !login.Replication {
			return refusePhysical(value)
		}
	case "options":
		settings, err := parseOptions(value)
		if err != nil {
			return err
		}
		// They go first, so that a setting given as a parameter of its own wins.
		login.Settings = append(settings, login.Settings...)
	default:
		login.Settings = append(login.Settings, [2]string{name, value})
	}
	return nil
}

// truncateName cuts a name to the length of an identifier. As in PostgreSQL, a name
// that is cut inside a character matches nothing.
func truncateName(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxIdentifierBytes)], "\uFFFD")
}

// refusePhysical accepts only a value of "replication" that asks for an ordinary connection.
func refusePhysical(value string) error {
	wanted, err := types.Bool.Parse(nil, value)
	switch {
	case err == nil && wanted.Bool():
		return pgerr.Unsupported("physical replication").
			WithHint("For logical replication, connect to a database with replication=database.")
	case err != nil:
		return pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "replication": "%s"`, value)
	}
	return nil
}

var (
	// An option is "-c name=value" or "--name=value". A backslash escapes a space.
	optionPattern = regexp.MustCompile(`^(?:-c\s*|--)([^\s=]+)=((?:\\.|\S)*)\s*`)
	escapePattern = regexp.MustCompile(`\\(.)`)
)

// parseOptions returns the names and values in the "options" parameter, which libpq fills from PGOPTIONS.
func parseOptions(options string) (settings [][2]string, err error) {
	options = strings.TrimSpace(options)
	for options != "" {
		match := optionPattern.FindStringSubmatch(options)
		if match == nil {
			return nil, pgerr.New(pgerr.SyntaxError, "invalid command-line argument for server process: %s", options).
				WithHint(`Write each option as "-c name=value", with a backslash before any space in the value.`)
		}
		name := strings.ReplaceAll(match[1], "-", "_")
		value := escapePattern.ReplaceAllString(match[2], "$1")
		settings = append(settings, [2]string{name, value})
		options = options[len(match[0]):]
	}
	return settings, nil
}
