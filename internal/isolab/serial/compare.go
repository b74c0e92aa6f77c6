package serial

import (
	"context"
	"fmt"
	"time"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
)

// reference is what a serial order gives.
type reference struct {
	*outcome.Reference
	calibrated bool
}

// compare is outcome.Reference.Compare for a serial order. It replays the order as often as it takes to trust a difference.
func (s *search) compare(ctx context.Context, order []*committedTxn) (*outcome.Difference, []outcome.Unchecked, error) {
	// A statement that waited or was undone may have drawn more random values than it does in a replay.
	reseed := s.player.Sandbox.IsEmbedded() && (len(s.trace.Waiters()) > 0 || len(s.trace.Aborts()) > 0)
	moves := s.moves(order)
	key := fmt.Sprint(reseed, moves.key())
	r := s.references[key]
	if r == nil {
		serial, err := s.replay(ctx, moves, play.Script{})
		if err != nil {
			return nil, nil, err
		}
		r = &reference{Reference: outcome.NewReference(serial)}
		s.references[key] = r
	}
	observed := outcomeOf(order, s.trace)
	difference, unchecked := r.Compare(observed)
	if difference == nil {
		return nil, unchecked, nil
	}
	var repeats []play.Script
	if !r.calibrated {
		repeats = []play.Script{{Reseed: reseed}, {Watch: s.skipSequences}}
		r.calibrated = true
	}
	if tick, needed := r.AwaitsTick(observed); needed && s.awaitTicks {
		time.Sleep(time.Until(tick))
		repeats = append(repeats, play.Script{})
	}
	if repeats == nil {
		return difference, nil, nil
	}
	for _, script := range repeats {
		repeat, err := s.replay(ctx, moves, script)
		if err != nil {
			return nil, nil, err
		}
		r.Calibrate(repeat, script.Watch != nil)
	}
	difference, unchecked = r.Compare(observed)
	return difference, unchecked, nil
}

// skipSequences advances every sequence before the first step of a replay.
func (c *Checker) skipSequences(ctx context.Context, trace *play.Trace) error {
	if trace.Moments() > 0 {
		return nil
	}
	return c.player.Sandbox.SkipSequences(ctx)
}
