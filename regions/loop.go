package regions

import (
	"context"
	"fmt"
	"strconv"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/rows"
	"apigenie/internal/value"
)

// maxPasses bounds a loop, since each pass has a result that is kept for the reports.
const maxPasses = 100_000

// loop is @loop or @data.
type loop struct {
	at   diag.Span
	noun string
	// receivedItem is the name of its item, if its list comes from a response.
	receivedItem string
	// begin returns what gives the variables of each pass in turn.
	begin func(*expr.Scope) (passes, error)
}

type passes func(index int) (variables *value.Object, more bool, err error)

func fixedPasses(count int, variables func(index int) *value.Object) (passes, error) {
	if count > maxPasses {
		return nil, diag.Errorf("limit.exceeded", "%d passes are more than the limit of %d", count, maxPasses)
	}
	return func(index int) (*value.Object, bool, error) {
		if index >= count {
			return nil, false, nil
		}
		return variables(index), true, nil
	}, nil
}

func (c *compilation) compileLoop(written directives) *loop {
	text, data := written.value("loop"), written.value("data")
	if text.IsZero() && data.IsZero() {
		c.local[expr.IndexName] = len(written["load"]) > 0
		return nil
	}
	c.local[expr.IndexName] = true
	if !data.IsZero() {
		if !text.IsZero() {
			c.report(diag.Errorf("directive.repeated", "@loop and @data both say how often the region runs").At(written.span("loop")).WithHint("keep one of them"))
		}
		return c.compileData(data, len(written["load"]) > 0)
	}
	l := &loop{at: c.aboveRequest(text), noun: "pass"}
	condition, isWhile := cutKeyword(text, "while")
	rest, isFor := cutKeyword(text, "for")
	name, afterName := rest.Word()
	switch list, isOf := cutKeyword(afterName, "of"); {
	case isWhile && condition.Text() != "":
		c.supplyResponse(c.region)
		l.begin = whileLoop(c.operand(condition))
	case isFor && isOf && list.Text() != "":
		items := c.operand(list)
		if c.isReceived(items) {
			l.receivedItem = name.Text()
			c.noteDerivations(l.receivedItem) // it may be a credential, which its response has shown by then
		}
		l.begin, c.local[name.Text()] = listLoop(name.Text(), items), true
	case isFor && !isOf && rest.Text() != "":
		l.begin = countLoop(c.operand(rest))
	default:
		c.report(diag.Errorf("directive.value.invalid", "this is not a loop").At(text).WithHint("write for 3, for item of items, or while page.more"))
	}
	return l
}

func whileLoop(condition *expr.Template) func(*expr.Scope) (passes, error) {
	return func(scope *expr.Scope) (passes, error) {
		return func(index int) (*value.Object, bool, error) {
			v, err := condition.Value(scope)
			if err == nil && expr.IsTrue(v) && index == maxPasses {
				err = diag.Errorf("limit.exceeded", "the condition still holds after %d passes", maxPasses)
			}
			return nil, expr.IsTrue(v), err
		}, nil
	}
}

func listLoop(name string, list *expr.Template) func(*expr.Scope) (passes, error) {
	return func(scope *expr.Scope) (passes, error) {
		v, err := list.Value(scope)
		items, isList := v.([]any)
		if err != nil {
			return nil, err
		} else if !isList {
			return nil, diag.Errorf("directive.value.invalid", "a loop needs an array, and %s is of type %s", list.Span.Text(), value.Kind(v))
		}
		return fixedPasses(len(items), func(index int) *value.Object { return value.NewObject(name, items[index]) })
	}
}

func countLoop(number *expr.Template) func(*expr.Scope) (passes, error) {
	return func(scope *expr.Scope) (passes, error) {
		v, err := number.Value(scope)
		if err != nil {
			return nil, err
		}
		count, err := strconv.ParseUint(value.Text(v), 10, 62)
		if err != nil {
			return nil, diag.Errorf("directive.value.invalid", "a loop needs a number of passes, not %s", value.JSON(v))
		}
		return fixedPasses(int(count), func(int) *value.Object { return nil })
	}
}

// compileData reads the rows. A load test's region takes only the first when it is run.
func (c *compilation) compileData(path diag.Span, isLoad bool) *loop {
	l := &loop{at: c.aboveRequest(path), noun: "row"}
	template := c.template(path, false)
	written, err := template.Text(c.trial)
	var table *rows.Table
	if err == nil && c.isSaved(c.path(written)) {
		err = diag.Unsupported("@data from a file that the run saves").WithHint("go through the response itself, with @loop for row of NAME")
	} else if err == nil {
		table, err = rows.Read(c.Read, c.path(written))
	}
	if err != nil {
		if c.scripted = true; !c.hasErrorIn(path) { // any name may be one of its columns
			c.report(diag.From(err, "file.unreadable").At(path))
		}
		return l
	}
	for _, column := range table.Columns {
		c.local[column] = true
	}
	count := len(table.Rows)
	if c.region.Load.Rows = table.Rows; isLoad {
		count = 1
	}
	l.begin = func(scope *expr.Scope) (passes, error) {
		if now, err := template.Text(scope); err != nil {
			return nil, err
		} else if now != written {
			return nil, mistake("data.invalid", "choose the file with --var or an environment", "the rows were read from %s before the run, and the path is now %s", written, now)
		}
		return fixedPasses(count, func(index int) *value.Object { return table.Rows[index] })
	}
	return l
}

// loopOf is a region's own loop, or else one through the collections that its HTTP request uses, or nil.
func (f *fileRun) loopOf(region *Region) *loop {
	if region.loop != nil || region.http == nil {
		return region.loop
	}
	collections, err := f.scope.Collections(region.http.placeholders)
	if collections == nil && err == nil {
		return nil
	}
	l := &loop{at: region.span, noun: "item"}
	l.begin = func(scope *expr.Scope) (passes, error) {
		if err != nil {
			return nil, err
		}
		count := collections.Len
		if len(region.Load.Shape) > 0 {
			count = min(count, 1)
		}
		return fixedPasses(count, func(index int) *value.Object {
			scope.Pick(collections, index)
			return &value.Object{}
		})
	}
	return l
}

// pickItem has iteration n of a load test take the collections' items in rotation, and reports whether it can be sent.
func (f *fileRun) pickItem(region *Region, n int64, result *event.Result) bool {
	if region.loop != nil || region.http == nil {
		return true
	}
	collections, err := f.scope.Collections(region.http.placeholders)
	switch {
	case err != nil:
		result.Abort(diag.From(err, "variable.invalid"))
	case collections == nil:
	case collections.Len == 0:
		result.Abort(diag.Errorf("loop.empty", "this list has no items").At(collections.At))
	default:
		f.scope.Pick(collections, int(n%int64(collections.Len)))
	}
	return !result.Findings.HasErrors()
}

// runLoop runs and reports each pass, and returns the worst of them. Result holds what the steps above the loop found.
func (f *fileRun) runLoop(ctx context.Context, region *Region, l *loop, result *event.Result) event.Status {
	worst, responses := event.Skipped, []*expr.Response{}
	f.forgetPasses(region)
	defer func() { f.rememberList(region, responses) }()
	next, err := l.begin(f.scope)
	for index := 0; err == nil; index++ {
		var variables *value.Object
		var more bool
		f.scope.Set(expr.IndexName, value.Int(index), expr.ForRegion)
		if variables, more, err = next(index); err != nil {
			break
		} else if !more && index > 0 {
			return worst
		} else if !more {
			result.Skip(diag.Errorf("loop.empty", "its loop has no passes").At(l.at))
			break
		}
		if result.Iteration = fmt.Sprintf("%s %d", l.noun, index+1); f.isOver(ctx) {
			if result.Status == event.Passed { // so that a loop which was cut short does not look whole
				result.Status = event.Skipped
			}
			break
		}
		if response := f.runPassWith(ctx, region, index, variables, result); response != nil && region.Name != "" {
			responses = append(responses, response)
		}
		if result.Status != event.Skipped && (worst == event.Skipped || worst == event.Passed) {
			worst = result.Status
		}
		// The next pass would be the same, and a condition that this one has left as it was would hold for ever.
		if result.Status == event.Errored && variables == nil {
			return worst
		}
		result = region.newResult()
	}
	if err != nil {
		abort(ctx, result, diag.From(err, "directive.value.invalid").At(l.at), region)
	}
	f.conclude(region, result, f.begin(region))
	return result.Status
}

// runPassWith runs one pass with its variables, and names its response by its index, as in order0.
func (f *fileRun) runPassWith(ctx context.Context, region *Region, index int, variables *value.Object, result *event.Result) *expr.Response {
	for name, v := range variables.All() {
		f.scope.Set(name, v, expr.ForRegion)
	}
	response := f.runPass(ctx, region, result, index == 0)
	for name := range variables.All() {
		f.scope.Unset(name, expr.ForRegion)
	}
	for _, name := range region.responseNames() {
		f.scope.SetResponse(name+strconv.Itoa(index), response)
	}
	return response
}

// forgetPasses keeps the responses of a longer run of the loop from standing for this one's.
func (f *fileRun) forgetPasses(region *Region) {
	for _, name := range region.responseNames() {
		var left []any
		if list := f.scope.Response(name + "List"); list != nil {
			left, _ = list.Body.([]any)
		}
		for index := 0; len(left) > 0 && index < maxPasses; index++ { // a pass may have had no response
			if pass := name + strconv.Itoa(index); f.scope.Response(pass) != nil {
				f.scope.SetResponse(pass, nil)
				left = left[1:]
			}
		}
	}
}

func (f *fileRun) rememberList(region *Region, responses []*expr.Response) {
	list := make([]any, len(responses))
	for i, response := range responses {
		list[i] = response.Object()
	}
	for _, name := range region.responseNames() {
		f.scope.SetResponse(name+"List", &expr.Response{Body: list})
	}
}
