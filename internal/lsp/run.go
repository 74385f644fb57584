package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/secret"
	"apigenie/parser"
	"apigenie/reporter"
)

const (
	runCommand    = "apigenie.run"
	chooseCommand = "apigenie.choose"
	resetCommand  = "apigenie.reset"
)

// Job is a run that the user has asked for.
type Job struct {
	File *parser.File
	// Region is nil for the whole file.
	Region *parser.Region
	Choice Choice
	// Prompt is nil if the editor cannot ask.
	Prompt func(name, description string, hidden bool) (string, error)
	// Report must be called once, with the run's secrets. Its results go to the sink, and all else to the reporter.
	Report func(*secret.Set) (*reporter.Reporter, event.Sink)
}

// target is the argument of apigenie.run.
type target struct {
	URI string `json:"uri"`
	// Line is any of the region's, from 1. Without it the whole file runs.
	Line int `json:"line,omitempty"`
	// Check, if set, keeps a lens that an edit has left behind from running another region.
	Check uint32 `json:"check,omitempty"`
}

func checkOf(region *parser.Region) uint32 {
	return crc32.ChecksumIEEE([]byte(region.Name() + "\n" + region.Request.Line.Text()))
}

// choiceParams is the argument of apigenie.choose. What it leaves out stays as it is.
type choiceParams struct {
	Environment *string `json:"environment,omitempty"`
	Embedded    *bool   `json:"embedded,omitempty"`
}

func (p choiceParams) applyTo(choice *Choice) {
	if p.Environment != nil {
		choice.Environment = *p.Environment
	}
	if p.Embedded != nil {
		choice.Embedded = *p.Embedded
	}
}

// outcome is what apigenie.run returns: the JSON report, the console's text, and a page.
type outcome struct {
	Report *reporter.Report `json:"report"`
	Text   string           `json:"text"`
	HTML   string           `json:"html"`
}

// runner has the runs take turns, in the order in which they were asked for.
type runner struct {
	// last is closed when the latest run has ended.
	last chan struct{}
	// cancels holds each run's by its progress token. The server's lock guards both.
	cancels map[string]context.CancelFunc
	// resultDir holds the result's file, for an editor that can only show documents.
	resultDir string
}

func newRunner() runner {
	last := make(chan struct{})
	close(last)
	return runner{last: last, cancels: map[string]context.CancelFunc{}}
}

func tokenOf(id jsonrpc2.ID) string { return "apigenie/" + id.String() }

func (s *server) cancel(raw *json.RawMessage) error {
	var params struct {
		ID    jsonrpc2.ID `json:"id"`
		Token string      `json:"token"`
	}
	if err := decode(raw, &params); err != nil {
		return err
	}
	if params.Token == "" {
		params.Token = tokenOf(params.ID)
	}
	if cancel := s.cancels[params.Token]; cancel != nil {
		cancel()
	}
	return nil
}

func (s *server) execute(request *jsonrpc2.Request) (any, error) {
	var params struct {
		Command   string `json:"command"`
		Arguments [1]struct {
			target
			choiceParams
		} `json:"arguments"`
	}
	if err := decode(request.Params, &params); err != nil {
		return nil, err
	}
	switch argument := params.Arguments[0]; params.Command {
	case chooseCommand:
		argument.applyTo(&s.choice)
		if s.invalidate(); s.client.Capabilities.Workspace.CodeLens.RefreshSupport {
			s.tasks.Go(func() { _ = s.conn.Call(s.ctx, "workspace/codeLens/refresh", nil, nil) })
		}
		return s.choice, nil
	case resetCommand:
		s.reset(request.ID)
	case runCommand:
		job, err := s.newJob(argument.target)
		if err != nil {
			return nil, err
		}
		client := s.client
		s.enqueue(request.ID, func(ctx context.Context) any { return s.run(ctx, job, tokenOf(request.ID), client) })
	default:
		return nil, fmt.Errorf("there is no command %q", params.Command)
	}
	return later{}, nil
}

// reset answers a request once the runs have been cancelled, and all that they left is gone.
func (s *server) reset(id jsonrpc2.ID) {
	for _, cancel := range s.cancels {
		cancel()
	}
	s.enqueue(id, func(context.Context) any {
		s.backend.Reset()
		s.removeResults()
		return nil
	})
}

// newJob takes the text as it is now, whatever is typed before its turn comes.
func (s *server) newJob(at target) (Job, error) {
	d, err := s.document(at.URI)
	if err != nil {
		return Job{}, err
	}
	file, err := d.parse()
	job := Job{File: file, Choice: s.choice}
	if err != nil || at.Line == 0 {
		return job, err
	}
	if job.Region = requestAt(file, at.Line); job.Region == nil {
		return job, fmt.Errorf("no region with a request holds line %d", at.Line)
	}
	if at.Check != 0 && (at.Check != checkOf(job.Region) || at.Line != job.Region.Request.Line.Line()) {
		return job, errors.New("the region has moved or changed since this command was offered, so nothing was sent; try again")
	}
	return job, nil
}

// enqueue answers a request when those before it have been answered.
func (s *server) enqueue(id jsonrpc2.ID, work func(context.Context) any) {
	ctx, cancel := context.WithCancel(s.ctx)
	before, done := s.last, make(chan struct{})
	s.last, s.cancels[tokenOf(id)] = done, cancel
	s.tasks.Go(func() {
		defer close(done)
		defer cancel()
		<-before
		var result any
		err := s.guard(func() error {
			result = work(ctx)
			return nil
		})
		s.mu.Lock()
		delete(s.cancels, tokenOf(id))
		s.mu.Unlock()
		s.reply(id, result, err)
	})
}

func (s *server) run(ctx context.Context, job Job, token string, client initializeParams) outcome {
	tell := func(object) {}
	if client.Capabilities.Window.WorkDoneProgress && s.conn.Call(ctx, "window/workDoneProgress/create", object{"token": token}, nil) == nil {
		tell = func(value object) { s.notify("$/progress", object{"token": token, "value": value}) }
	}
	tell(object{"kind": "begin", "title": "apigenie", "message": "running", "cancellable": true})
	end := sync.OnceFunc(func() { tell(object{"kind": "end"}) })
	defer end()

	var text strings.Builder
	var report *reporter.Reporter
	var secrets *secret.Set
	job.Report = func(known *secret.Set) (*reporter.Reporter, event.Sink) {
		console := &reporter.Console{Out: &text, Secrets: known, Detail: reporter.Verbose}
		report, secrets = reporter.New(known, console, nil, nil), known
		report.Keep = true
		return report, progressSink{report, known, tell}
	}
	if client.Options.Prompts {
		job.Prompt = func(name, description string, hidden bool) (string, error) {
			var answer *string
			question := object{"name": name, "description": secrets.Mask(description), "hidden": hidden}
			if err := s.conn.Call(ctx, "apigenie/prompt", question, &answer); err != nil || answer == nil {
				return "", diag.Errorf("prompt.unanswered", "there was no answer for %s", name)
			}
			if hidden {
				secrets.Declare(*answer)
			}
			return *answer, nil
		}
	}
	s.backend.Run(ctx, job)
	end() // before the result's message, which some editors would clear with it
	result := outcome{Report: report.Report(), Text: text.String()}
	if result.HTML = reporter.Panel(result.Report); !client.Options.ShowsResults {
		s.show(result, client)
	}
	return result
}

// progressSink shows the signs of life in the editor.
type progressSink struct {
	event.Sink
	secrets *secret.Set
	tell    func(object)
}

func (p progressSink) Waiting(region event.Region, elapsed time.Duration, status string) {
	p.tell(object{"kind": "report", "cancellable": true, "message": fmt.Sprintf("line %d, %.0f s: %s", region.Line, elapsed.Seconds(), p.secrets.Mask(status))})
}

// show puts a result before the user of an editor that knows nothing of apigenie.
func (s *server) show(result outcome, client initializeParams) {
	const errorMessage, infoMessage = 1, 3
	summary, kind := result.Report.Summary, infoMessage
	message := fmt.Sprintf("%d passed, %d did not", summary.Passed, summary.Total()-summary.Passed)
	switch path, err := s.saveResult(result.Text); {
	case err != nil:
		message += "; " + err.Error()
	case !client.Capabilities.Window.ShowDocument.Support:
		message += "; see " + path
	default:
		// The next run does not wait for the editor's answer.
		s.tasks.Go(func() {
			_ = s.conn.Call(s.ctx, "window/showDocument", object{"uri": uriOf(path)}, nil)
		})
	}
	if summary.Passed < summary.Total() {
		kind = errorMessage
	}
	s.notify("window/showMessage", object{"type": kind, "message": message})
}

// saveResult gives each result a file of its own, since not every editor reads a file again that it has open.
func (s *server) saveResult(text string) (path string, err error) {
	if s.resultDir == "" {
		if s.resultDir, err = os.MkdirTemp("", "apigenie"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(s.resultDir, "result-"+time.Now().Format("150405.000")+".txt")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (s *server) removeResults() {
	if s.resultDir != "" {
		_ = os.RemoveAll(s.resultDir)
		s.resultDir = ""
	}
}
