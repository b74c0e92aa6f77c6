package play

import (
	"context"
	"errors"
	"slices"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// conclude adds to the trace of a run what its verdict needs: the final state, and a breach or the encore.
func (p *Player) conclude(ctx context.Context, script Script, trace *Trace, values variables) (err error) {
	if err := p.readTables(ctx, trace); err != nil {
		return err
	}
	if p.Spec.Invariants != nil && !script.SerialReplay {
		trace.Breach, err = p.findBreach(ctx, trace, values)
	}
	if p.Spec.Invariants != nil || p.Encore == nil {
		return err
	}
	var blocks []*spec.Block
	for _, session := range p.Encore {
		blocks = append(blocks, p.Spec.Sessions[session].Blocks()...)
	}
	trace.Encore, err = p.playSerially(ctx, blocks, variables{})
	if err != nil {
		return err
	}
	return p.readTables(ctx, trace.Encore)
}

func (p *Player) readTables(ctx context.Context, trace *Trace) (err error) {
	trace.Tables, err = p.Sandbox.ReadTables(ctx)
	if oversized, ok := errors.AsType[*target.OversizedError](err); ok {
		trace.Oversized = oversized.Table
		return nil
	}
	return err
}

func (p *Player) playSerially(ctx context.Context, blocks []*spec.Block, values variables) (*Trace, error) {
	script := Script{SerialReplay: true}
	for _, block := range blocks {
		script.Moves = append(script.Moves, spec.Move{Step: block})
	}
	return p.playSessions(ctx, script, values)
}

// findBreach checks the invariants. A breach does not count if it goes away once the transactions
// that a conflict aborted have been retried, as any application must retry them.
func (p *Player) findBreach(ctx context.Context, trace *Trace, values variables) (*Breach, error) {
	breach, err := p.checkInvariants(ctx, values)
	retries := p.retries(trace)
	if err != nil || breach == nil || retries == nil {
		return breach, err
	}
	if _, err := p.playSerially(ctx, retries, values); err != nil {
		return nil, err
	}
	return p.checkInvariants(ctx, values)
}

func (p *Player) checkInvariants(ctx context.Context, values variables) (*Breach, error) {
	var bound []*spec.Block
	for _, invariant := range p.Spec.Invariants {
		sql, _ := values.bind(p.Spec, invariant.SQL, spec.NoSession)
		bound = append(bound, p.Spec.Derive(invariant, invariant.Name, sql))
	}
	return p.Database.Check(ctx, bound)
}

// retries returns the blocks of each transaction that a conflict aborted: from its first up to the next transaction's first.
func (p *Player) retries(trace *Trace) (retries []*spec.Block) {
	for session := range p.Spec.Sessions {
		blocks := p.Spec.Sessions[session].Blocks()
		aborted := make([]bool, len(blocks))
		for _, t := range trace.Transactions {
			first := slices.IndexFunc(blocks, func(b *spec.Block) bool { return b == t.Parts[0].Block || b.Unsplit == t.Parts[0].Block })
			if first < 0 || t.SessionOnly() {
				continue
			}
			for i := first; i < len(blocks); i++ {
				aborted[i] = !t.Committed && slices.ContainsFunc(t.Parts, Part.FailedByConflict)
			}
		}
		for i, block := range blocks {
			if aborted[i] {
				retries = append(retries, block)
			}
		}
	}
	return retries
}
