package adya

import "testing"

func TestKnownHistoriesOfReservations(t *testing.T) {
	for _, c := range []struct{ name, history, anomalies string }{
		{"they have no order", "x+1 y+2 | x+2 y+1 | x=12 y=12 | x=21", ""},
		{"one that passed another", "x+1 | x+2 | x=2 | x=12", ""},
		{"its own, on an old snapshot", "x+1 | x+2 x=2 | x=12", ""},
		{"full", "x+1 | x+2 x+3 | x+4 fail | x+5 info | x=123", ""},

		{"overdraft", "x+1 | x+2 x+3 | x+4", "overdraft"},
		{"overdraft by an unknown outcome", "x+1 | x+2 x+3 | x+4 info | x=14", "overdraft"},
		{"aborted read", "x+1 fail | x=1", "G1a"},
		{"half a transaction", "x+1 x+2 | x=2", "G1b G-single/2"},
		{"garbage", "x+1 | x=17", "garbage-read"},
		{"applied twice", "x+1 | x=11", "duplicate-elements"},
		{"its own is missed", "x+1 x=", "internal"},
		{"its own is early", "x=1 x+1", "internal"},
		{"read skew", "x+1 y+1 | x=1 y=", "G-single/2"},
		{"one overwrote another", "x+1 | x+2 | x=1 | x=2", "G-nonadjacent/4 G2-item/4"},
		{"write skew on one key", "x= x+1 | x= x+2", "G2-item/2"},
		{"lost after its commit", "@a x+1 | @b x=", "G-single-realtime/2"},
	} {
		h := parse(c.history)
		h.Reservations = true
		h.Capacity = 3
		if got := summary(check(t, h)); got != c.anomalies {
			t.Errorf("%s: found %q, want %q", c.name, got, c.anomalies)
		}
	}
}
