package upstream

import (
	"net/url"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// ConnInfo is a connection string in one of libpq's two forms, taken apart. It is parsed here because
// the driver would fill it in from the server's environment and files, and quote it in its errors.
type ConnInfo struct {
	text    string
	options []option // a later one wins
}

type option struct{ key, value string }

// The keys of libpq, by what becomes of them.
var (
	plainKeys = []string{
		"host", "hostaddr", "port", "dbname", "user", "password", "connect_timeout", "options", "application_name",
		"fallback_application_name", "sslmode", "sslsni", "sslnegotiation", "channel_binding", "require_auth", "target_session_attrs",
		"min_protocol_version", "max_protocol_version",
	}
	fileKeys = []string{"passfile", "sslcert", "sslcertmode", "sslkey", "sslpassword", "sslrootcert"}
	// ignoredKeys tune the socket, or are set by the subscription itself.
	ignoredKeys = []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout", "sslcompression",
		"load_balance_hosts", "client_encoding", "replication",
	}
	unsupportedKeys = []string{
		"service", "requirepeer", "sslcrl", "sslcrldir", "sslkeylogfile", "ssl_min_protocol_version", "ssl_max_protocol_version",
		"gssencmode", "krbsrvname", "gsslib", "gssdelegation", "scram_client_key", "scram_server_key",
		"oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope",
	}
	secretKeys = []string{"password", "sslpassword"}
)

// ParseConnInfo reads a connection string. Its errors quote nothing that could be part of a password.
func ParseConnInfo(text string) (ConnInfo, error) {
	info := ConnInfo{text: text}
	parse := info.parseKeywords
	if strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
		parse = info.parseURI
	}
	if err := parse(text); err != nil {
		return ConnInfo{}, err
	}
	return info, nil
}

// errSyntax takes a format with one verb, for a word of the string.
func (c *ConnInfo) errSyntax(format, word string) error {
	if strings.ContainsAny(c.text, "@:") || strings.Contains(strings.ToLower(c.text), "pass") {
		word = "..."
	}
	return pgerr.New(pgerr.SyntaxError, "invalid connection string syntax: "+format, word)
}

func (c *ConnInfo) add(key, value string) error {
	switch {
	case key == "gssencmode" && value != "require":
		return nil
	case slices.Contains(unsupportedKeys, key):
		return pgerr.Unsupported(`the connection option "%s"`, key)
	case !slices.Contains(plainKeys, key) && !slices.Contains(fileKeys, key) && !slices.Contains(ignoredKeys, key):
		return c.errSyntax(`invalid connection option "%s"`, key)
	}
	c.options = append(c.options, option{key, value})
	return nil
}

const spaces = " \t\n\r\v\f"

func (c *ConnInfo) parseKeywords(rest string) error {
	for {
		rest = strings.TrimLeft(rest, spaces)
		if rest == "" {
			return nil
		}
		key := rest[:strings.IndexAny(rest+"=", spaces+"=")]
		after, found := strings.CutPrefix(strings.TrimLeft(rest[len(key):], spaces), "=")
		if !found {
			return c.errSyntax(`missing "=" after "%s" in connection info string`, key)
		}
		var value string
		value, rest, found = cutValue(strings.TrimLeft(after, spaces))
		if !found {
			return c.errSyntax("unterminated quoted string for \"%s\" in connection info string", key)
		}
		if err := c.add(key, value); err != nil {
			return err
		}
	}
}

// cutValue reads the value, quoted or not, that text starts with.
func cutValue(text string) (value, rest string, ok bool) {
	text, quoted := strings.CutPrefix(text, "'")
	ends := spaces
	if quoted {
		ends = "'"
	}
	var read []byte
	for i := 0; i < len(text); i++ {
		if strings.IndexByte(ends, text[i]) >= 0 {
			return string(read), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		read = append(read, text[i])
	}
	return string(read), "", !quoted
}

// parseURI reads scheme://user:password@host:port,host:port/dbname?key=value, where every part is optional.
func (c *ConnInfo) parseURI(text string) error {
	_, rest, _ := strings.Cut(text, "://")
	var encoded []option
	if end := strings.IndexAny(rest, "@/"); end >= 0 && rest[end] == '@' {
		user, password, _ := strings.Cut(rest[:end], ":")
		encoded = append(encoded, option{"user", user}, option{"password", password})
		rest = rest[end+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	addresses, database, _ := strings.Cut(rest, "/")
	var hosts, ports []string
	for host := range strings.SplitSeq(addresses, ",") {
		port := ""
		if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
			host, port = host[:colon], host[colon+1:]
		}
		if strings.Contains(host, "@") || strings.Trim(port, "0123456789") != "" { // as when a password has a bare @ or /
			return c.errSyntax(`invalid host or port "%s" in URI`, addresses)
		}
		hosts = append(hosts, strings.Trim(host, "[]"))
		ports = append(ports, port)
	}
	encoded = append(encoded, option{"host", strings.Join(hosts, ",")}, option{"port", strings.Join(ports, ",")})
	encoded = append(encoded, option{"dbname", database})
	for parameter := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		key, value, found := strings.Cut(parameter, "=")
		if !found {
			return c.errSyntax(`missing "=" in URI query parameter "%s"`, key)
		}
		encoded = append(encoded, option{key, value})
	}
	for _, o := range encoded {
		value, err := url.PathUnescape(o.value)
		if err != nil || strings.Contains(value, "\x00") {
			return c.errSyntax(`invalid percent-encoded value for "%s" in URI`, o.key)
		}
		if value == "" {
			continue
		}
		if err := c.add(o.key, value); err != nil {
			return err
		}
	}
	return nil
}

func (c ConnInfo) get(key string) string {
	for _, o := range slices.Backward(c.options) {
		if o.key == key {
			return o.value
		}
	}
	return ""
}

// String returns the connection string with stars in place of its passwords.
func (c ConnInfo) String() string {
	shown := slices.Clone(c.options)
	for i, o := range shown {
		if slices.Contains(secretKeys, o.key) {
			shown[i].value = "********"
		}
	}
	if slices.Equal(shown, c.options) {
		return c.text
	}
	return format(shown)
}

var valueEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// format writes options as keywords and values.
func format(options []option) string {
	words := make([]string, len(options))
	for i, o := range options {
		value := valueEscaper.Replace(o.value)
		if value == "" || strings.ContainsAny(value, spaces) {
			value = "'" + value + "'"
		}
		words[i] = o.key + "=" + value
	}
	return strings.Join(words, " ")
}

// passwordMethods are the values of require_auth by which a client proves that it knows the password.
var passwordMethods = []string{"password", "md5", "scram-sha-256"}

// CheckRestricted refuses a string that could log in by the server's standing instead of by a password of its own.
func (c ConnInfo) CheckRestricted() error {
	refuse := func(what string) error {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to connect with %s", what).
			WithDetail("Only a superuser's subscription, or one with password_required = false, may.")
	}
	for _, o := range c.options {
		isMethod := func(method string) bool { return slices.Contains(passwordMethods, method) }
		switch {
		case slices.Contains(fileKeys, o.key) && o != option{"sslrootcert", "system"}:
			return refuse(`the option "` + o.key + `"`)
		case (o.key == "host" || o.key == "hostaddr") && strings.ContainsAny(o.value, `/\@`):
			return refuse("a Unix-domain socket")
		case o.key == "require_auth" && len(slices.DeleteFunc(strings.Split(o.value, ","), isMethod)) > 0:
			return refuse("another method than a password")
		}
	}
	if c.get("password") == "" {
		return errPasswordRequired().WithDetail("Non-superusers must provide a password in the connection string.")
	}
	return nil
}

func errPasswordRequired() *pgerr.Error {
	return pgerr.New(pgerr.ProhibitedSQLStatementAttempted, "password is required")
}
