package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// storedOptions are those that ALTER SUBSCRIPTION can SET.
var storedOptions = []string{
	"slot_name", "synchronous_commit", "binary", "streaming", "two_phase", "disable_on_error", "password_required", "run_as_owner",
	"failover", "origin",
}

// subscriptionOptions holds the options of a statement by name.
type subscriptionOptions map[string]*pg.DefElem

func (runner) subscriptionOptions(nodes []*pg.Node, allowed ...string) subscriptionOptions {
	for _, node := range nodes {
		if name := node.GetDefElem().Defname; !slices.Contains(allowed, name) {
			fail(pgerr.SyntaxError, `unrecognized subscription parameter: "%s"`, name)
		}
	}
	return optionsByName(nodes)
}

func (o subscriptionOptions) text(name string) string {
	if o[name].Arg == nil {
		fail(pgerr.SyntaxError, "%s requires a parameter", name)
	}
	return optionText(o[name])
}

// booleanWords gives the value of each way to write a Boolean option.
var booleanWords = map[string]bool{"true": true, "on": true, "1": true, "false": false, "off": false, "0": false}

func (o subscriptionOptions) flag(name string, otherwise bool) bool {
	if o[name] == nil {
		return otherwise
	}
	value, ok := booleanWords[strings.ToLower(optionText(o[name]))]
	if !ok {
		fail(pgerr.SyntaxError, "%s requires a Boolean value", name)
	}
	return value
}

// excludeAll refuses to have any of some options set to true, if a setting holds that excludes them.
func (o subscriptionOptions) excludeAll(holds bool, setting string, names ...string) {
	for _, name := range names {
		if holds && o.flag(name, false) {
			fail(pgerr.SyntaxError, "%s and %s = true are mutually exclusive options", setting, name)
		}
	}
}

// applyStored sets those of storedOptions that are given.
func (runner) applyStored(sub *catalog.Subscription, o subscriptionOptions) {
	if o.flag("two_phase", false) {
		pgerr.Raise(pgerr.Unsupported("a subscription with two_phase").
			WithHint("Without it, a prepared transaction is applied once it commits."))
	}
	sub.Binary = o.flag("binary", sub.Binary)
	sub.DisableOnError = o.flag("disable_on_error", sub.DisableOnError)
	sub.PasswordRequired = o.flag("password_required", sub.PasswordRequired)
	sub.RunAsOwner = o.flag("run_as_owner", sub.RunAsOwner)
	sub.Failover = o.flag("failover", sub.Failover)
	if o["slot_name"] != nil {
		sub.Slot = slotName(o.text("slot_name"))
	}
	if o["streaming"] != nil {
		sub.Streaming = streamingLetter(strings.ToLower(optionText(o["streaming"])))
	}
	if o["synchronous_commit"] != nil {
		sub.SynchronousCommit = o.text("synchronous_commit")
		level := strings.ToLower(sub.SynchronousCommit)
		if _, ok := booleanWords[level]; !ok && !slices.Contains([]string{"local", "remote_write", "remote_apply", "yes", "no"}, level) {
			pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "synchronous_commit": "%s"`, level).
				WithHint("Available values: local, remote_write, remote_apply, on, off."))
		}
	}
	if o["origin"] != nil {
		sub.OnlyLocal = strings.EqualFold(o.text("origin"), "none")
		if !sub.OnlyLocal && !strings.EqualFold(o.text("origin"), "any") {
			fail(pgerr.InvalidParameterValue, `unrecognized origin value: "%s"`, o.text("origin"))
		}
	}
}

func streamingLetter(word string) string {
	on, isBoolean := booleanWords[word]
	switch {
	case word == "parallel":
		return "p"
	case !isBoolean:
		fail(pgerr.SyntaxError, `streaming requires a Boolean value or "parallel"`)
	case on:
		return "t"
	}
	return "f"
}

// maxSlotName is PostgreSQL's limit.
const maxSlotName = 63

// slotName checks the option of that name. It returns "" for NONE.
func slotName(name string) string {
	switch {
	case name == "none":
		return ""
	case name == "":
		fail(pgerr.InvalidName, `replication slot name "" is too short`)
	case len(name) > maxSlotName:
		fail(pgerr.NameTooLong, `replication slot name "%s" is too long`, name)
	case strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "":
		pgerr.Raise(pgerr.New(pgerr.InvalidName, `replication slot name "%s" contains invalid character`, name).
			WithHint("Replication slot names may only contain lower case letters, numbers, and the underscore character."))
	}
	return name
}
