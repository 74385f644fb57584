// Package regions compiles a .http file into a plan, and runs it. It owns the one exchange loop, which sends a region's
// parts, waits, filters, pairs and checks over any transport.
package regions

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/registry"
	"apigenie/internal/secret"
	"apigenie/parser"
)

// Compiler turns files into plans. It neither connects to anything nor runs scripts, and is not safe for concurrent use.
type Compiler struct {
	Read diag.ReadFunc
	// Specs are the documents that apply to every file.
	Specs []*asyncapi.Document
	// Variables win over a file's own.
	Variables map[string]string
	// Getenv reads the process's environment; nil is an empty one.
	Getenv func(name string) (string, bool)
	// Secrets is told of the secrets that a file holds.
	Secrets *secret.Set
	// Select, if set, picks the regions to run. Stand-ins are kept to serve them, and so are the regions that they refer to.
	Select func(*parser.Region) bool
	// Prompt asks the user, when a plan runs. Unattended makes it a mistake to need that.
	Prompt     func(name, description string, hidden bool) (string, error)
	Unattended bool
	// Memory, if set, has the responses of regions that are not selected. Globals names what other files' scripts have set.
	Memory  *Memory
	Globals []string
	// Inputs, if set, learns which region each file is read for. Read must lead to it.
	Inputs *Inputs
	// Skim takes the regions that are not selected to have run. The plan is only for its findings.
	Skim bool

	documents []*asyncapi.Document
	// setsGlobals is whether a file so far has a script that may leave variables for later files.
	setsGlobals bool
	// saved holds the paths that the files so far write with >>. An empty one stands for any.
	saved []string
	// credentials holds what requests send as credentials and scripts may set.
	credentials sync.Map
	// Plans share these, and may add to them as they run.
	configs shared[string, loadedConfig]
	schemas shared[string, *registry.Local]
}

// Plan is a compiled file. It does not change, so any number of runs may share it.
type Plan struct {
	File *parser.File
	// Regions are those that may send something, imported ones too. They can be run only if Findings has no errors but those in Unsupported.
	Regions  []*Region
	Findings diag.List
	// Unsupported holds the errors among Findings that keep only their own region from running. It is not in Regions.
	Unsupported diag.List
	// SetsGlobals is whether a script of this file, or of an earlier one, may leave variables for later files.
	SetsGlobals bool

	// steps are the regions that run in their turn, with or without a request. Start stands for the file's beginning.
	steps     []*Region
	units     []*unit
	start     *Region
	variables *expr.Variables
	prompt    func(name, description string, hidden bool) (string, error)
	// readers lists, by region, the regions whose reading starts just before it.
	readers map[*Region][]*Region
	// shared is the variables that stand-ins use, which must have the same value for them as for the file.
	shared []*expr.Definition
	// secretsIn lists, by region, what later regions take from its response and use as a credential.
	secretsIn map[*Region][]secretUse
	scripts   fileScripts
	inputs    *Inputs
}

// Region is one compiled request.
type Region struct {
	event.Region
	// Contract is nil if the region has none.
	Contract *asyncapi.Contract
	// Selected is false for a region that is only there to serve the selected ones.
	Selected bool
	Load     Load

	index      int
	span       diag.Span // the request line
	timeout    *setting[time.Duration]
	assertions []*assert.Assertion
	http       *httpRegion
	exchange   *exchangeRegion
	outputs    []*output
	scripts    *scripts
	lacks      diag.List // its part of the plan's Unsupported
	flow
}

// IsExchange reports whether the region sends and reads records, as an HTTP one does not.
func (r *Region) IsExchange() bool { return r.exchange != nil }

// compilation is the work on one file.
type compilation struct {
	*Compiler
	// Read is for the present region's own files. What is kept for other regions is read with the compiler's.
	Read diag.ReadFunc
	plan *Plan
	// units are the regions of the imported files and then the file's own, by index.
	units []*unit
	dir   string
	specs []*asyncapi.Document
	// contract is that of the regions without a @spec of their own.
	contract *asyncapi.Contract
	// trial evaluates what does not depend on a response, so that its mistakes are found before anything is sent.
	trial *expr.Scope

	region    *Region
	isInvalid bool // it says @invalid
	before    int  // how many findings there were before it
	// earlier holds the regions above the present one that will have run, and named every region by its name.
	earlier map[string]*Region
	named   map[string][]*unit
	// needs is that of each variable in the present region, since what is defined depends on where it is used.
	needs map[*expr.Definition]needs
	// meant holds the likeliest spelling of each undefined name, or "".
	meant map[string]string
	// placeholders are those that have been checked, since the last HTTP request began.
	placeholders []expr.Placeholder
	supply
}

// LoadSpec reads a document once for all files. The error is a *diag.Finding.
func (c *Compiler) LoadSpec(path string) (*asyncapi.Document, error) {
	for _, d := range c.documents {
		if absolute(d.Path) == absolute(path) {
			return d, nil
		}
	}
	d, err := asyncapi.Load(filepath.Clean(path), c.Read)
	if err == nil {
		c.documents = append(c.documents, d)
	}
	return d, err
}

// Documents lists the documents that have been loaded.
func (c *Compiler) Documents() []*asyncapi.Document { return c.documents }

// Compile returns what it could compile, along with its findings. The project may be nil.
func (c *Compiler) Compile(source *diag.Source, project *expr.Project) *Plan {
	return c.CompileTree(parser.Parse(source), project)
}

// CompileTree is Compile for a file that has been parsed.
func (c *Compiler) CompileTree(file *parser.File, project *expr.Project) *Plan {
	plan := &Plan{File: file, start: &Region{}, readers: map[*Region][]*Region{}, secretsIn: map[*Region][]secretUse{}}
	plan.variables = &expr.Variables{Overrides: c.Variables, File: map[string][]*expr.Definition{}, Project: *cmp.Or(project, &expr.Project{}), Getenv: c.Getenv}
	plan.prompt, plan.inputs = c.Prompt, c.Inputs
	if c.Getenv == nil {
		plan.variables.Getenv = func(string) (string, bool) { return "", false }
	}
	work := &compilation{
		Compiler: c, Read: c.Read, plan: plan, trial: expr.NewScope(plan.variables, c.Secrets), region: plan.start,
		earlier: make(map[string]*Region, len(file.Regions)), named: make(map[string][]*unit, len(file.Regions)),
		needs: map[*expr.Definition]needs{}, meant: map[string]string{}, supply: newSupply(),
	}
	work.gather(plan.File, map[string][]*unit{absolute(file.Source.Name): nil})
	for _, u := range work.units {
		work.define(u)
	}
	for _, name := range c.Globals {
		work.mentioned[name] = true
	}
	work.link()
	plan.units = work.units
	first := true
	for i, u := range work.units {
		if i == 0 || u.file != work.units[i-1].file {
			work.dir, work.specs, work.contract, first = filepath.Dir(u.file.Source.Name), c.Specs, asyncapi.NewContract(c.Specs...), true
		}
		work.compileRegion(u, first)
		first = first && u.tree.Request == nil
	}
	if plan.SetsGlobals = c.setsGlobals; c.Inputs != nil {
		for _, module := range plan.scripts.compiler.Imported { // each is read once, whichever regions import it
			c.Inputs.share(module.File())
		}
	}
	slices.SortStableFunc(plan.Findings, func(a, b *diag.Finding) int {
		return cmp.Or(strings.Compare(a.Span.File(), b.Span.File()), cmp.Compare(a.Span.Start, b.Span.Start))
	})
	plan.Findings = slices.CompactFunc(plan.Findings, func(a, b *diag.Finding) bool { return a.Span == b.Span && a.Message == b.Message })
	return plan
}

func (c *compilation) report(findings ...*diag.Finding) { c.plan.Findings.Add(findings...) }

// compileRegion compiles one region. First is whether no request stands above it.
func (c *compilation) compileRegion(u *unit, first bool) {
	region, tree, request := u.region, u.tree, u.tree.Request
	c.region, c.before, c.placeholders = region, len(c.plan.Findings), c.placeholders[:0]
	clear(c.needs)
	if c.trial.Enter(region.index); c.Inputs != nil {
		c.noteInputsOf(u)
	}
	if u.inTurn {
		c.plan.steps = append(c.plan.steps, region)
	}
	if !u.needed || !region.disabled.IsZero() {
		if first && request != nil { // its @spec is the whole file's
			c.applySpecs(u.written("spec"), true)
		}
		if request != nil && !region.disabled.IsZero() {
			c.learnUnsent(request)
		}
		c.recall(u)
		return
	}
	c.report(u.mistakes...)
	c.before = len(c.plan.Findings)
	if region.Method == "GRPC" || region.Method == "AMQP" { // nothing else in it is ours to judge
		c.report(diag.Unsupported(region.Method).At(request.Line))
		c.supplyThrough(u)
		c.setAside(u)
		return
	}
	written := c.directives(tree)
	c.isInvalid = len(written["invalid"]) > 0
	c.applySpecs(written["spec"], first || request == nil)
	region.scripts = c.compileScripts(tree)
	c.compileFlow(u, written)
	grammar := assert.OnHTTP
	switch protocol, exchanges := protocolOf(region.Method); {
	case request == nil:
		for _, assertion := range tree.Assertions {
			c.report(diag.Errorf("assert.syntax", "this assertion has no request to check").At(assertion).WithHint("move it above the ### line, below its request"))
		}
		return
	case exchanges:
		region.exchange, grammar = c.compileExchange(protocol, request, written), assert.OnExchange
	case request.ExchangesMessages():
		c.report(diag.Unsupported("a " + request.Method + " region").At(request.Line).WithHint("KAFKA, MQTT, WS, SSE and HTTP regions are"))
		return
	default:
		region.http = c.compileHTTP(request, written)
	}
	region.timeout = newSetting(c, written.value("timeout"), "directive.value.invalid", ParseDuration)
	c.supplyResponse(region) // its own assertions may use it
	region.outputs = c.compileOutputs(tree)
	for _, text := range tree.Assertions {
		if a := c.assertion(text, grammar, region.exchange != nil && region.exchange.waits > 0); a != nil {
			region.assertions = append(region.assertions, a)
		}
	}
	if c.compileLoad(tree, written); c.setAside(u) {
		return
	}
	c.plan.Regions = append(c.plan.Regions, region)
	if since := c.plan.readsSince(region); since != nil {
		c.plan.readers[since] = append(c.plan.readers[since], region)
	}
	if region.Name != "" {
		c.earlier[region.Name] = region
	}
}

func (c *compilation) assertion(text diag.Span, grammar assert.Grammar, hasRecord bool) *assert.Assertion {
	a, findings := assert.Compile(text, grammar)
	if c.report(findings...); a != nil && a.Expected != nil {
		c.check(a.Expected, hasRecord)
	}
	if a != nil && !a.Code.IsZero() {
		c.compileComputed(a)
	}
	return a
}

// applySpecs settles the region's contract. Documents that are named for the whole file stay for the regions below.
func (c *compilation) applySpecs(directives []parser.Directive, wholeFile bool) {
	if c.region.Contract = c.contract; len(directives) == 0 {
		return
	}
	documents, none := slices.Clone(c.specs), false
	for _, directive := range directives {
		if directive.Value.Text() == "none" {
			none = true
			continue
		}
		d, err := c.LoadSpec(c.path(directive.Value.Text()))
		if err != nil {
			c.report(diag.From(err, "file.unreadable").At(directive.Value))
			continue
		}
		documents = append(documents, d)
	}
	if c.region.Contract = asyncapi.NewContract(documents...); wholeFile {
		c.specs, c.contract = documents, c.region.Contract
	}
	if none {
		if c.region.Contract = nil; c.region.Method == "" {
			c.specs, c.contract = nil, nil
		}
	}
}

// path resolves a path that the file names.
func (c *compilation) path(written string) string { return resolvePath(c.dir, written) }

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return whole
}

func resolvePath(dir, written string) string {
	// A file from Windows may have backslashes.
	path := filepath.FromSlash(strings.ReplaceAll(strings.Trim(written, `"`), `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// WrittenPartitions tells how many partitions each topic must have for the partition numbers that the file writes out.
func (p *Plan) WrittenPartitions() map[string]int {
	needed := map[string]int{}
	scope := expr.NewScope(p.variables, &secret.Set{})
	for _, region := range p.Regions {
		if region.exchange == nil {
			continue
		}
		scope.Enter(region.index)
		for _, part := range slices.Concat(region.exchange.stages...) {
			r := &resolver{scope: scope}
			if partition := resolve(r, part.partition, 0); partition > 0 {
				topic := resolve(r, region.exchange.topic, "")
				needed[topic] = max(needed[topic], int(partition)+1)
			}
		}
	}
	return needed
}

// HasDisabled reports whether a request that would have run in its turn is turned off for good.
func (p *Plan) HasDisabled() bool {
	return slices.ContainsFunc(p.steps, func(r *Region) bool { return r.Method != "" && !r.disabled.IsZero() })
}

// CheckMock reports what keeps a plan from serving as a mock, which has only stand-ins.
func (p *Plan) CheckMock() diag.List {
	var findings diag.List
	for _, region := range p.Regions {
		if !region.StandIn {
			findings.Add(diag.Errorf("mock.invalid", "every region of a mock must be a stand-in").At(region.span).
				WithHint("add # @respond, or move the region to a file that is run"))
		}
	}
	if len(p.Regions) == 0 && !p.Findings.HasErrors() {
		findings.Add(diag.Errorf("mock.invalid", "%s has no @respond region", p.File.Source.Name))
	}
	return findings
}
