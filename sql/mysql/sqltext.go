package mysql

import (
	"slices"
	"strings"
)

// This file has the helpers from which SQL text is put together.

// literal quotes a string.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func commas(items []string) string { return strings.Join(items, ", ") }

// when returns text if the condition holds, and otherwise the empty string.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func ifElse(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// clause returns a space, the keyword and the list of items, or the empty string if the list is empty.
func clause(keyword string, items ...string) string {
	text := commas(items)
	return when(text != "", " "+keyword+" "+text)
}

// mapped applies f to each item, in order.
func mapped[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}

// oneOf reports whether text equals one of the choices, ignoring case.
func oneOf(text string, choices ...string) bool {
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return true
		}
	}
	return false
}

// and joins the conditions that are not empty.
func and(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(conditions, func(c string) bool { return c == "" }), " AND ")
}
