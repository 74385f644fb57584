package regions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

// lookAheadLimit bounds the wait for brokers that only the regions further down need.
const lookAheadLimit = 3 * time.Second

// Memory is what an editor's runs of one file leave for the next. Running its regions one by one from the top is
// like one run of the file. The zero value remembers nothing.
type Memory struct {
	// scope is the latest run's, with the responses and what scripts have set.
	scope *expr.Scope
	// bases holds that of each region's latest run, by its key.
	bases map[string]*basis
	// moments holds the instant before each named region's latest run.
	moments map[string]*moment
	// trail holds the runs so far, each of a region below the last.
	trail []stride
}

// stride is the state after one region's run.
type stride struct {
	key   string
	scope *expr.Scope
	history
	// start is nil if no marks were taken. They are from before the region called since, at that time.
	start *moment
	since string
	at    time.Time
}

// Renew readies a session that is kept for its next run. Its connections, tokens, cookies and globals stay.
func (s *Session) Renew(sink event.Sink) {
	s.Sink, s.lane.sink, s.applications, s.coverage, s.Bail = sink, sink, nil, newCoverage(), false
	s.failed.Store(false)
}

// GlobalNames lists the variables that scripts have left for other files.
func (s *Session) GlobalNames() (names []string) {
	for name := range s.lane.globals.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

// recall lets the regions below one that will not run use what its last run left.
func (c *compilation) recall(u *unit) {
	m, name := c.Memory, u.region.Name
	if c.Skim && u.region.disabled.IsZero() {
		if c.supplyThrough(u); len(u.tree.Outputs) > 0 {
			c.saved = append(c.saved, "")
		}
		c.earlier[name] = u.region
	}
	if m == nil || m.scope == nil || !u.region.disabled.IsZero() {
		return
	}
	if name != "" && m.scope.Response(name) != nil {
		for _, name := range u.region.responseNames() {
			c.supplied[name] = u.region
		}
	}
	if m.moments[name] != nil && !c.plan.needsLiveReading() {
		c.earlier[name] = u.region
	}
	c.supplyScripts(u.tree.Scripts)
	for _, d := range u.written("prompt") {
		variable, _ := d.Value.Word()
		c.mentioned[variable.Text()] = true
	}
}

// RunRemembering runs a whole file, and keeps its responses in place of all that m held. The plan must have been
// compiled with Inputs.
func (s *Session) RunRemembering(ctx context.Context, plan *Plan, m *Memory) {
	*m = Memory{}
	f := s.newFileRun(plan)
	m.watch(f)
	f.run(ctx)
	f.endStandIns(ctx)
	m.keep(f)
	if i := slices.IndexFunc(plan.Regions, func(r *Region) bool { return !r.StandIn }); i >= 0 {
		m.trail = []stride{{key: f.witness.keys[plan.Regions[i].index], scope: f.scope}}
	}
}

// Resume runs a plan's one selected region after what m remembers. The plan must have been compiled with m and
// Inputs. Whole is the plan of all of the same text, which tells what the regions further down will read.
func (s *Session) Resume(ctx context.Context, plan, whole *Plan, m *Memory) {
	f := s.newFileRun(plan)
	m.watch(f)
	keys := f.witness.keys
	picked := plan.units[slices.IndexFunc(plan.units, func(u *unit) bool { return u.region.Selected })].region
	next := m.goBack(keys, picked)
	f.scope.Inherit(m.scope)
	f.scope.InheritDraws(next.scope, picked.index)
	m.restore(f)

	if next.start == nil {
		next.history, next.start, next.since, next.at = newHistory(), newMoment(), picked.label(), time.Now()
	} else if plan.readsSince(picked) == plan.start && picked.exchange.isKafka() {
		note := diag.Errorf("read.resumed", "this reads from just before %s ran, at %s", next.since, next.at.Format(time.TimeOnly))
		f.session.lane.sink = notingSink{s.Sink, picked.Region, note.WithSeverity(diag.Info)}
		defer func() { f.session.lane.sink = s.Sink }()
	}
	f.dealt, f.logs, f.unplaced = maps.Clone(next.dealt), maps.Clone(next.logs), maps.Clone(next.unplaced)
	f.carried = map[*Region]*moment{plan.start: next.start.clone()}
	f.lookAhead(ctx, whole.Sound(), picked)
	f.run(ctx)
	f.endStandIns(ctx)

	m.keep(f)
	next.key, next.scope, next.history, next.start = keys[picked.index], f.scope, f.history, cmp.Or(f.moments[plan.start], f.carried[plan.start])
	m.trail = append(m.trail, next)
}

// needsLiveReading reports whether a region that may run is on a protocol without a log, where nothing can be read
// from an earlier run.
func (p *Plan) needsLiveReading() bool {
	return slices.ContainsFunc(p.units, func(u *unit) bool {
		return u.needed && !u.region.StandIn && u.tree.Request != nil && u.tree.Request.ExchangesMessages() && u.region.Method != "KAFKA"
	})
}

// keys tells the regions, by index, in a way that edits elsewhere do not change.
func (p *Plan) keys() []string {
	keys, seen := make([]string, len(p.units)), map[string]int{}
	for i, u := range p.units {
		key := u.region.File + "\n" + cmp.Or(u.region.Name, u.tree.Span.Trim().Text())
		seen[key]++
		keys[i] = key + "\n" + strconv.Itoa(seen[key])
	}
	return keys
}

// goBack forgets the runs of a region and of those below it, and returns the state that it starts from.
func (m *Memory) goBack(keys []string, region *Region) (from stride) {
	again := slices.IndexFunc(m.trail, func(s stride) bool { return !slices.Contains(keys[:region.index], s.key) })
	if again >= 0 {
		m.trail = m.trail[:again]
	}
	if len(m.trail) > 0 {
		from = m.trail[len(m.trail)-1]
	}
	// What its earlier run caused must not pass for what this one causes.
	if onlyReads := region.exchange != nil && region.exchange.parts == 0; again >= 0 && !onlyReads {
		from.start = nil
	}
	return from
}

// restore gives a run the marks and secrets of the regions that may not run again.
func (m *Memory) restore(f *fileRun) {
	for _, u := range f.plan.units {
		region := u.region
		if region.Name == "" || region.StandIn || region.Selected {
			continue
		}
		if before := m.moments[region.Name]; before != nil && len(f.plan.readers[region]) > 0 {
			f.moments[region] = before.clone()
		}
		if f.scope.Response(region.Name) != nil {
			f.learnSecrets(region)
		}
	}
}

func (m *Memory) keep(f *fileRun) {
	for _, region := range f.witness.ran {
		if region.Name != "" {
			m.moments[region.Name] = cmp.Or(f.carried[region], f.moments[region])
		}
	}
	m.scope = f.scope
}

// lookAhead takes the marks that a run of the whole file would have for the regions below the picked one.
func (f *fileRun) lookAhead(ctx context.Context, whole *Plan, picked *Region) {
	ctx, cancel := context.WithTimeout(ctx, lookAheadLimit)
	defer cancel()
	ahead, unreachable := f.session.newFileRun(whole), map[wire.Conn]error{}
	ahead.scope.Inherit(f.scope)
	for _, reader := range whole.Regions {
		since := whole.readsSince(reader)
		if since == nil || reader.index <= picked.index {
			continue
		}
		own := f.plan.start
		if since != whole.start {
			own = f.plan.units[since.index].region
		}
		if own != f.plan.start && !f.plan.units[since.index].needed {
			continue
		}
		if f.carried[own] == nil {
			f.carried[own] = newMoment()
		}
		// A topic that is named by a drawn value cannot be known from here.
		if x := reader.exchange; x.isKafka() && !x.variesInTopic {
			ahead.markFor(ctx, f.carried[own], reader, unreachable)
		}
	}
	for region, m := range f.carried {
		f.carried[region] = m.clone()
	}
}

// clone leaves out the marks that could not be taken, so that they are tried again. A nil moment gives an empty one.
func (m *moment) clone() *moment {
	copied := newMoment()
	if m != nil {
		maps.Copy(copied.marks, m.marks)
		maps.Copy(copied.whole, m.whole)
	}
	maps.DeleteFunc(copied.marks, func(_ topicKey, taken markResult) bool { return taken.err != nil })
	maps.DeleteFunc(copied.whole, func(_ wire.Conn, taken bool) bool { return !taken })
	return copied
}

// notingSink puts a finding first in one region's results.
type notingSink struct {
	event.Sink
	region event.Region
	note   *diag.Finding
}

func (s notingSink) Finished(result *event.Result) {
	if result.File == s.region.File && result.Line == s.region.Line {
		result.Findings = slices.Insert(result.Findings, 0, s.note)
	}
	s.Sink.Finished(result)
}
