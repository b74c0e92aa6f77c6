package quota

import "strings"

// NodeBytes is what an element of JSON or of an array takes while it is parsed.
const NodeBytes = 100

// Nodes estimates what parsing text as JSON or as an array takes beyond copies
// of the text. It is zero for text that starts as neither.
func Nodes(text string) int64 {
	if text == "" || text[0] > ' ' && text[0] != '[' && text[0] != '{' { // most text, and any jsonb value
		return 0
	}
	start := strings.TrimLeft(text, " \t\r\n\x01") // 0x01 is the version byte of binary jsonb
	if !strings.HasPrefix(start, "[") && !strings.HasPrefix(start, "{") {
		return 0
	}
	return NodeBytes * int64(strings.Count(text, ",")+strings.Count(text, "[")+strings.Count(text, "{"))
}

// Copies is how many times a value's bytes may be held on the way in or out.
const Copies = 3

// Input estimates what reading a value from its text takes.
func Input(text string) int64 { return Copies*int64(len(text)) + Nodes(text) }
