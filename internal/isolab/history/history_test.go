package history

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func spell(h *History) string {
	var txns []string
	for _, t := range h.Txns {
		txns = append(txns, fmt.Sprintf("%s: %s", t.Outcome, h.FormatOps(t)))
	}
	return strings.Join(txns, " | ")
}

const jepsen = `{:type :invoke, :f :txn, :value [[:append 5 1] [:r 6 nil]], :process 0, :time 10, :index 0}
{:type :info, :f :start-partition, :value {"n1" #{"n2"}}, :process :nemesis} ; not a transaction
#jepsen.history.Op{:type :ok, :f :txn, :value [[:append 5 1] [:r 6 [7 8]]], :process 0, :index 2}
{:type :invoke, :f :txn, :value [[:append :x "a"]], :process 1}
{:type :fail, :f :txn, :process 1, :error [:aborted "a ] in \"text\""]}
{:type :invoke, :f :txn, :value [[:append 5 2]], :process 2}
`

func TestRead(t *testing.T) {
	const three = `ok: append 1 to 5; read 6 as [7 8] | fail: append "a" to :x | info: append 2 to 5`
	const entry = `{"type":"ok","process":0,"value":[["append",5,1],["r",6,null]]}`
	for name, c := range map[string][2]string{
		"EDN":            {jepsen, three},
		"in a list":      {"[" + jepsen + "]", three},
		"CRLF and a BOM": {"\uFEFF" + strings.ReplaceAll(jepsen, "\n", "\r\n"), three},
		"CR":             {strings.ReplaceAll(jepsen, "\n", "\r"), three},
		"registers":      {"{:type :ok :value [[:w :x 2] [:r :x 2] [:r :y nil]]}", "ok: write 2 to :x; read :x as 2; read :y as nil"},
		"JSON array":     {"[" + entry + "]", "ok: append 1 to 5; read 6 as []"},
		"JSON lines":     {entry + "\n", "ok: append 1 to 5; read 6 as []"},
	} {
		if h, err := Read(name, strings.NewReader(c[0])); err != nil {
			t.Error(err)
		} else if got := spell(h); got != c[1] {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "h holds no transactions",
		"\n{:type :ok :value [[:r 1 [2]]":     "h:2: this '[' is never closed",
		"\n\n{:type :ok :value [[:add 1 2]]}": `h:3: the operation "add" is of another workload`,
		"{:type :ok :f :cas :value [1 2]}":    "h holds another workload, with the operations cas",
		"{:type :ok :value [[:append 1 2] [:r 1 2]]}": "h:1: operation 2 mixes lists with registers",
		"{:type :done}":           "h:1: expected an entry",
		strings.Repeat("[", 1000): "h:1: values are nested",
	} {
		if _, err := Read("h", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestWrittenHistoryReadsBack(t *testing.T) {
	ops := []Op{{Write: true, Key: 1, Element: 2}, {Key: 1, List: []Atom{1, 2}}, {Key: 3, Predicate: true}}
	entries := []Entry{{Ops: ops}, {Process: 1, Ops: ops[:1]}, {Outcome: Committed, Ops: ops}, {Outcome: Aborted, Process: 1, Ops: ops[:1]}}
	for _, asJSON := range []bool{false, true} {
		var file bytes.Buffer
		if err := Write(&file, entries, asJSON); err != nil {
			t.Fatal(err)
		}
		h, err := Read("h", &file)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := spell(h), spell(Of(entries)); got != want || !h.Txns[0].Ops[2].Predicate {
			t.Errorf("got %s, want %s with a predicate read", got, want)
		}
		for _, last := range []Txn{h.Txns[1], Of(entries).Txns[1]} {
			if last.Process != "1" || last.Started != 1 || last.Ended != 3 {
				t.Errorf("the last transaction is %+v", last)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(jepsen)
	f.Add(`[{"type":"ok","value":[["r",6,[1]]],"predicate-reads":[0]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := Read("h", strings.NewReader(text)); err == nil && spell(h) == "" {
			t.Error("an empty history was accepted")
		}
	})
}
