package lsp

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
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
		s.reconsider()
		return s.choice, nil
	case resetCommand:
		s.reset(request.ID)
	case runCommand:
		job, err := s.newJob(argument.target)
		if err != nil {
			return nil, err
		}
		s.enqueueRun(request.ID, func(ctx context.Context, token string) any { return s.run(ctx, job, token) })
	default:
		return nil, invalidParams(fmt.Sprintf("there is no command %q", params.Command))
	}
	return later{}, nil
}

// newJob takes the text as it is now, whatever is typed before its turn comes.
func (s *server) newJob(at target) (Job, error) {
	if at.URI == "" {
		return Job{}, invalidParams("the command's argument has no uri")
	}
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

func (s *server) run(ctx context.Context, job Job, token string) outcome {
	tell := func(object) {}
	if s.client.Capabilities.Window.WorkDoneProgress && s.conn.Call(ctx, "window/workDoneProgress/create", object{"token": token}, nil) == nil {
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
	if s.client.Options.Prompts {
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
	if result.HTML = reporter.Panel(result.Report); !s.client.Options.ShowsResults {
		s.show(result)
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
