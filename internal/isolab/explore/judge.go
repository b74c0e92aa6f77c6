package explore

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/footprint"
	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/serial"
)

// Example is a run with its verdict. Record is nil if the run was not inspected.
type Example struct {
	Trace      *play.Trace
	Record     *inspect.Record
	Assessment serial.Assessment
	// Unsafe says that it breaks an invariant or, if there is none, that it is not serializable.
	Unsafe bool
	// HarmlessCycle says that its dependencies were seen to form a cycle, although its results are those of a serial order.
	HarmlessCycle bool
}

// IsAnomalous reports whether the run is known not to be serializable.
func (e *Example) IsAnomalous() bool {
	return e.Assessment.Verdict != nil && !e.Assessment.Verdict.Serializable
}

// Judge gives the verdicts on the runs of one spec.
type Judge struct {
	player  *play.Player
	model   *footprint.Model
	checker *serial.Checker
	// OneCycleIsEnough stops the search for harmless cycles after the first.
	OneCycleIsEnough bool
	sawCycle         bool
}

// NewJudge runs the spec's setup to read its schema, and adjusts the player to what the steps do.
func NewJudge(ctx context.Context, player *play.Player) (*Judge, error) {
	model := footprint.NewModel(player.Sandbox, player.Sandbox.Level, true)
	load := func(ctx context.Context, _ *play.Trace) error { return model.Load(ctx) }
	if _, err := player.Play(ctx, play.Script{SerialReplay: true, Watch: load}); err != nil {
		return nil, err
	}
	for i, session := range player.Spec.Sessions {
		for _, block := range session.Blocks() {
			for _, statement := range block.Statements {
				model.Learn(i, statement)
			}
		}
	}
	model.LearnInvariants(player.Spec.Invariants)
	// What a poller has skipped shows only when it runs again, and only if ids and times rise as they really do.
	pollers, byTime := model.Pollers()
	player.Encore = pollers
	if byTime {
		player.LetClockRun(ctx)
	}
	return &Judge{player: player, model: model, checker: serial.NewChecker(player)}, nil
}

// Judge gives the verdict on a run that has its final state. The record may be nil.
func (j *Judge) Judge(ctx context.Context, trace *play.Trace, record *inspect.Record) (_ *Example, err error) {
	e := &Example{Trace: trace, Record: record}
	e.Assessment, err = j.checker.Assess(ctx, trace)
	if err != nil {
		return nil, err
	}
	if verdict := e.Assessment.Verdict; verdict != nil && verdict.Serializable {
		if err := j.checkCycles(ctx, e); err != nil {
			return nil, err
		}
	}
	e.Unsafe = e.IsAnomalous()
	if j.player.Spec.Invariants != nil {
		e.Unsafe = trace.Breach != nil
		e.Assessment.LeadWithInvariant(trace.Breach)
	}
	return e, nil
}

// checkCycles follows which write each read saw, in a run that seems serializable. That decides the verdict
// if a read on a cycle returned a volatile value, which could not be compared.
func (j *Judge) checkCycles(ctx context.Context, e *Example) (err error) {
	verdict := e.Assessment.Verdict
	var unchecked []string
	for _, observation := range verdict.Unchecked {
		if observation.Action != nil {
			unchecked = append(unchecked, observation.Action.Name)
		}
	}
	record := e.Record
	if record == nil {
		// If all that was read fits an order in which the writers commit as they did, then every dependency follows that order.
		isOpen := unchecked != nil || verdict.ReordersWriters && (!j.OneCycleIsEnough || !j.sawCycle)
		if !isOpen || !j.model.MayHaveCycle(e.Trace) {
			return nil
		}
		options := inspect.Options{Statements: e.Trace.Statements(), Tables: j.model.Written(), CommitsOnly: true}
		_, record, err = inspect.Play(ctx, j.player, play.Script{Moves: e.Trace.Permutation}, options)
		if err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(unchecked, record.HasCycleThrough):
		*verdict = serial.Verdict{}
		e.Assessment.Headline = "Not serializable: the dependencies form a cycle, through values that differ from run to run."
	case record.HasCycle():
		j.sawCycle = true
		e.HarmlessCycle = true
		e.Assessment.Details = append(e.Assessment.Details, "The dependencies form a cycle, which changes no result with this data.")
	}
	return nil
}
