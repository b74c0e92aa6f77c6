package logical

import (
	"regexp"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// The commands of the replication protocol, which are also their tags.
const (
	IdentifySystem   = "IDENTIFY_SYSTEM"
	CreateSlot       = "CREATE_REPLICATION_SLOT"
	AlterSlot        = "ALTER_REPLICATION_SLOT"
	DropSlot         = "DROP_REPLICATION_SLOT"
	StartReplication = "START_REPLICATION"
)

// The things that CreateSlot can do with the slot's snapshot.
const (
	ExportSnapshot = "export"
	UseSnapshot    = "use"
	NoSnapshot     = "nothing"
)

// Command is a parsed command of the replication protocol.
type Command struct {
	Kind string
	Slot NewSlot // of which most commands have only the name
	// SetsFailover says that AlterSlot has that option.
	SetsFailover bool
	Snapshot     string        // for CreateSlot
	Wait         bool          // for DropSlot
	Start        txn.Timestamp // for StartReplication
	Options      []Option      // likewise, for the plugin
}

// Option is a name with a value, or with none.
type Option struct {
	Name, Value string
	HasValue    bool
}

// boolean reads the option as PostgreSQL does, where no value means true.
func (o Option) boolean() (bool, error) {
	if !o.HasValue {
		return true, nil
	}
	v, err := types.Bool.Parse(nil, o.Value)
	if err != nil {
		return false, pgerr.New(pgerr.InvalidParameterValue, `could not parse value "%s" for parameter "%s"`, o.Value, o.Name)
	}
	return v.Bool(), nil
}

var firstWord = regexp.MustCompile(`^\s*(\w+)`)

// ParseCommand returns nil for text that is not a replication command, and so is SQL.
func ParseCommand(text string) (_ *Command, err error) {
	match := firstWord.FindStringSubmatch(text)
	if match == nil {
		return nil, nil
	}
	defer pgerr.Catch(&err)
	p := &commandParser{rest: text[len(match[0]):], Command: Command{Kind: strings.ToUpper(match[1])}}
	switch p.Kind {
	case IdentifySystem:
	case CreateSlot:
		p.createSlot()
	case AlterSlot:
		p.Slot.Name = p.identifier()
		p.slotOptions(p.options())
	case DropSlot:
		p.Slot.Name = p.identifier()
		p.Wait = p.takes("WAIT")
	case StartReplication:
		p.startReplication()
	case "BASE_BACKUP", "READ_REPLICATION_SLOT", "TIMELINE_HISTORY", "UPLOAD_MANIFEST":
		return nil, errPhysical()
	default:
		return nil, nil
	}
	p.takes(";")
	if strings.TrimSpace(p.rest) != "" {
		p.fail()
	}
	return &p.Command, nil
}

func errPhysical() error { return pgerr.Unsupported("physical replication") }

type commandParser struct {
	Command
	rest string
}

// tokenPattern matches a quoted name, a string, a word or an LSN, or any other character.
var tokenPattern = regexp.MustCompile(`^\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|[\w$/\x{80}-\x{10FFFF}]+|\S)`)

// peek returns the next token, or "" at the end, and the text after it.
func (p *commandParser) peek() (token, rest string) {
	match := tokenPattern.FindStringSubmatch(p.rest)
	if match == nil {
		return "", ""
	}
	return match[1], p.rest[len(match[0]):]
}

func (p *commandParser) fail() { pgerr.Raise(pgerr.New(pgerr.SyntaxError, "syntax error")) }

// takes passes over a keyword or a sign, if it comes next.
func (p *commandParser) takes(wanted string) bool {
	token, rest := p.peek()
	if !strings.EqualFold(token, wanted) {
		return false
	}
	p.rest = rest
	return true
}

func (p *commandParser) expect(wanted string) {
	if !p.takes(wanted) {
		p.fail()
	}
}

// takeQuoted returns the content of the next token, if that is in the given quotes.
func (p *commandParser) takeQuoted(quote string) (content string, ok bool) {
	token, rest := p.peek()
	if len(token) < 2 || !strings.HasPrefix(token, quote) {
		return "", false
	}
	p.rest = rest
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote), true
}

func (p *commandParser) identifier() string {
	name, isQuoted := p.takeQuoted(`"`)
	if isQuoted {
		return name
	}
	token, rest := p.peek()
	if token == "" || strings.ContainsAny(token, `'"(),;/`) {
		p.fail()
	}
	p.rest = rest
	return strings.ToLower(token)
}

// options reads a list in parentheses.
func (p *commandParser) options() (options []Option) {
	p.expect("(")
	for more := true; more; more = p.takes(",") {
		o := Option{Name: p.identifier()}
		if next, _ := p.peek(); next != "," && next != ")" {
			o.Value, o.HasValue = p.takeQuoted("'")
			if !o.HasValue {
				o.Value = p.identifier()
				o.HasValue = true
			}
		}
		options = append(options, o)
	}
	p.expect(")")
	return options
}

func (p *commandParser) hasOptions() bool {
	next, _ := p.peek()
	return next == "("
}

// oldSlotOptions are the keywords that stood for options before PostgreSQL 15.
var oldSlotOptions = map[string]Option{
	"export_snapshot":   {"snapshot", ExportSnapshot, true},
	"noexport_snapshot": {"snapshot", NoSnapshot, true},
	"use_snapshot":      {"snapshot", UseSnapshot, true},
	"two_phase":         {Name: "two_phase"},
}

func (p *commandParser) createSlot() {
	p.Slot.Name = p.identifier()
	p.Slot.Temporary = p.takes("TEMPORARY")
	if p.takes("PHYSICAL") {
		pgerr.Raise(errPhysical())
	}
	p.expect("LOGICAL")
	p.Slot.Plugin = p.identifier()
	p.Snapshot = ExportSnapshot
	if p.hasOptions() {
		p.slotOptions(p.options())
		return
	}
	var options []Option
	for next, _ := p.peek(); next != "" && next != ";"; next, _ = p.peek() {
		option, exists := oldSlotOptions[p.identifier()]
		if !exists {
			p.fail()
		}
		options = append(options, option)
	}
	p.slotOptions(options)
}

func (p *commandParser) slotOptions(options []Option) {
	pgerr.Check(checkDistinct(options))
	for _, o := range options {
		switch {
		case o.Name == "two_phase":
			if pgerr.Must(o.boolean()) {
				pgerr.Raise(errTwoPhase())
			}
		case o.Name == "failover":
			p.Slot.Failover = pgerr.Must(o.boolean())
			p.SetsFailover = true
		case o.Name != "snapshot" || p.Kind != CreateSlot:
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "unrecognized option: %s", o.Name))
		case o.Value == ExportSnapshot || o.Value == UseSnapshot || o.Value == NoSnapshot:
			p.Snapshot = o.Value
		default:
			pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `unrecognized value for %s option "snapshot": "%s"`, CreateSlot, o.Value))
		}
	}
}

func checkDistinct(options []Option) error {
	seen := map[string]bool{}
	for _, o := range options {
		if seen[o.Name] {
			return pgerr.New(pgerr.SyntaxError, "conflicting or redundant options")
		}
		seen[o.Name] = true
	}
	return nil
}

func (p *commandParser) startReplication() {
	if p.takes("SLOT") {
		p.Slot.Name = p.identifier()
	}
	if p.Slot.Name == "" || !p.takes("LOGICAL") {
		pgerr.Raise(errPhysical())
	}
	token, rest := p.peek()
	start, ok := types.ParseLSN(token)
	if !ok {
		p.fail()
	}
	p.rest = rest
	p.Start = txn.Timestamp(start)
	if p.hasOptions() {
		p.Options = p.options()
	}
}

func formatLSN(position txn.Timestamp) string { return types.FormatLSN(uint64(position)) }
