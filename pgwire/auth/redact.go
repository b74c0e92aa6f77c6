package auth

import "regexp"

// beforePassword holds the patterns that end where a role's password or a subscription's connection string may follow.
var beforePassword = []*regexp.Regexp{
	regexp.MustCompile(`(?is)\b(?:create|alter)\b.*?\b(?:role|user|group)\b.*?\b(?:password|identified)\b`),
	regexp.MustCompile(`(?is)\b(?:create|alter)\b.*?\bsubscription\b.*?(?:\bconnection\b|password|://)`),
}

// Redact cuts a query off where it may go on to give a password. It
// does not parse, since a mistyped statement holds the password too.
func Redact(query string) string {
	for _, pattern := range beforePassword {
		if match := pattern.FindStringIndex(query); match != nil {
			query = query[:match[1]] + " ********"
		}
	}
	return query
}
