package main

import (
	"context"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/kafka/kafkatest"
	"apigenie/regions"
	"apigenie/reporter"
)

// startMocks returns what stops them, and whether all of them started.
func (s *suite) startMocks(ctx context.Context, session *regions.Session) (played []*regions.Application, stop func(), ok bool) {
	for _, document := range s.applications {
		played = append(played, session.Play(ctx, document))
	}
	var stops []func()
	ok = true
	for _, plan := range s.standIns {
		stop, started := session.Serve(ctx, plan)
		stops, ok = append(stops, stop), ok && started
	}
	return played, func() {
		for _, stop := range stops {
			stop()
		}
		for _, application := range played {
			application.Stop(ctx)
		}
	}, ok
}

// withSession does work in a session whose broker is ready, and whose mocks are listening.
func (s *suite) withSession(ctx context.Context, options regions.Options, f *runFlags, work func(*regions.Session)) error {
	if f.embedded {
		cluster, err := kafkatest.Start(kafkatest.Options{RetainBytes: f.retainBytes, Topics: s.embeddedTopics()})
		if err != nil {
			return err
		}
		defer cluster.Close()
		var stopRegistry func()
		options.Broker = cluster.Addr()
		options.Registry, stopRegistry = embeddedRegistry()
		defer stopRegistry()
	}
	session := regions.NewSession(options)
	defer session.Close()
	if f.wait > 0 && !session.WaitUntilReady(ctx, slices.Concat(s.standIns, s.plans), time.Duration(f.wait)) {
		session.Bail = true
	}
	_, stopMocks, ok := s.startMocks(ctx, session)
	session.Bail = session.Bail || !ok // without its mock, each region would only wait out its timeout
	work(session)
	stopMocks()
	return nil
}

func (s *suite) run(ctx context.Context, options regions.Options, f *runFlags, report *reporter.Reporter) error {
	// A spare shard may still have files with tests in their scripts or stand-ins.
	isSpare := !slices.ContainsFunc(s.plans, func(plan *regions.Plan) bool { return sends(plan) || len(plan.Unsupported) > 0 })
	if isSpare {
		report.Note(nil, "this shard has nothing to send, since there are more shards than files with requests")
	}
	if len(s.plans) == 0 {
		report.Conclude(nil)
		return nil
	}
	var ended *regions.Session
	if err := s.withSession(ctx, options, f, func(session *regions.Session) {
		if ended = session; f.parallel > 1 {
			runAtOnce(ctx, session, s.plans, min(f.parallel, len(s.plans)), report)
		} else {
			runInOrder(ctx, session, s.plans, report)
		}
	}); err != nil {
		refuse(report, diag.From(err, "broker.failed"))
		return exitUnusable
	}
	coverage := ended.Coverage(s.contracts)
	if !isSpare && refuseIfAllSkipped(ctx, report) {
		report.Conclude(coverage)
		return exitUnusable
	}
	if shortfall := f.minCoverage.shortfall(coverage); shortfall != nil {
		report.Finished(&event.Result{
			File: s.contracts[0].Path, Name: "coverage", Status: event.Failed, Findings: diag.List{shortfall},
		})
	}
	report.Conclude(coverage)
	return outcome(ctx, report.Summary())
}

// refuseIfAllSkipped keeps a run that has tested nothing from passing.
func refuseIfAllSkipped(ctx context.Context, report *reporter.Reporter) bool {
	if report.Ran() || outcome(ctx, report.Summary()) != nil {
		return false
	}
	refuse(report, allSkipped())
	return true
}

// refuse shows why a run cannot pass, on the console and in its reports.
func refuse(report *reporter.Reporter, why *diag.Finding) {
	report.Note(diag.List{why}, "")
	report.Refused(diag.List{why})
}

// runInOrder keeps results from the console for as long as a script may yet make a secret of something in them.
func runInOrder(ctx context.Context, session *regions.Session, plans []*regions.Plan, report *reporter.Reporter) {
	last := len(plans) - 1
	for last >= 0 && !plans[last].DerivesSecrets() {
		last--
	}
	for i, plan := range plans {
		if i <= last && (plan.SetsGlobals || plan.DerivesSecrets()) {
			report.Hold()
		}
		if session.Run(ctx, plan); i >= last || !plan.SetsGlobals {
			report.Release()
		}
	}
}

func outcome(ctx context.Context, summary reporter.Summary) error {
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case summary.Failed+summary.Errors > 0:
		return exitFailed
	default:
		return nil
	}
}
