package auth

import "regexp"

var beforePassword = regexp.MustCompile(`(?is)\b(?:create|alter)\b.*?\b(?:role|user|group)\b.*?\b(?:password|identified)\b`)

// Redact cuts a query off where it may go on to give a role's password. It
// does not parse, since a mistyped statement holds the password too.
func Redact(query string) string {
	if match := beforePassword.FindStringIndex(query); match != nil {
		return query[:match[1]] + " ********"
	}
	return query
}
