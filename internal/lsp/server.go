// Package lsp is the language server. It knows the protocol and the editor's texts, and leaves compiling and running to
// a Backend, which does both as the commands do.
package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime/debug"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/parser"
	"apigenie/regions"
)

// Backend compiles and runs. Analyze and Changed are called one at a time, and so are Run and Reset.
type Backend interface {
	// Analyze runs no script and connects to nothing. If only is set, no other region of the file matters.
	Analyze(file *parser.File, choice Choice, only *parser.Region) *Analysis
	// Changed reports whether anything that an analysis has depended on is different now.
	Changed() bool
	Run(ctx context.Context, job Job)
	// Reset ends the connections, and forgets all that runs have left.
	Reset()
}

// Choice is what the user has picked in the editor.
type Choice struct {
	// Environment is "" for the project's own.
	Environment string `json:"environment"`
	Embedded    bool   `json:"embedded"`
}

// Analysis is a compiled document. Nothing in it is masked.
type Analysis struct {
	Plan *regions.Plan
	// Findings are the plan's, its contracts' and its project's.
	Findings diag.List
	Secrets  *secret.Set
	// Environments are those in use, and Available lists all that there are.
	Environments []string
	Available    func() []string
}

type server struct {
	conn    *jsonrpc2.Conn
	backend Backend
	files   overlay
	log     *log.Logger
	// ctx ends with the server, which then waits for its tasks.
	ctx     context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	changes chan struct{}
	queue
	results
	// client does not change once the server has started.
	client initializeParams

	mu                sync.Mutex
	choice            Choice
	documents         map[string]*document // by keyOf their paths
	started, shutDown bool
}

// ErrNoShutdown is how Serve ends if the editor left without the request that should come first.
var ErrNoShutdown = errors.New("the editor left without a shutdown request")

// Serve answers one editor until it leaves. The backend must read its files through the function that it is given.
func Serve(ctx context.Context, in io.Reader, out, logs io.Writer, newBackend func(diag.ReadFunc) Backend) error {
	s := &server{
		files: overlay{texts: map[string]string{}, wasRead: map[string]bool{}}, log: log.New(logs, "", 0),
		changes: make(chan struct{}, 1), documents: map[string]*document{}, queue: newQueue(),
	}
	s.backend = newBackend(s.files.read)
	s.ctx, s.stop = context.WithCancel(ctx)
	s.mu.Lock() // no message is handled before conn is set
	// The library would log each late answer to a request that we have given up, even after Serve has returned.
	s.conn = jsonrpc2.NewConn(ctx, newStream(in, out, s.log), s, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	s.tasks.Go(s.keepPublishing)
	s.mu.Unlock()
	select {
	case <-s.conn.DisconnectNotify():
	case <-s.ctx.Done():
	}
	s.mu.Lock()
	s.stop()
	orderly := s.shutDown
	s.mu.Unlock()
	s.tasks.Wait()
	s.backend.Reset()
	if s.removeResults(); !orderly {
		return ErrNoShutdown
	}
	return nil
}

// later is the result of a request that a task will answer.
type later struct{}

// Handle takes the editor's messages one at a time, so each sees the edits before it.
func (s *server) Handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) {
	if s.handle(request); s.ctx.Err() != nil {
		s.tasks.Wait() // reading on might close the connection before their answers
	}
}

func (s *server) handle(request *jsonrpc2.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	var result any
	err := s.guard(func() (err error) {
		result, err = s.dispatch(request)
		return err
	})
	if _, isLater := result.(later); !isLater && !request.Notif {
		s.reply(request.ID, result, err)
	}
}

// guard keeps a fault in one feature from costing the user the whole server.
func (s *server) guard(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.log.Printf("internal error: %v\n%s", fault, debug.Stack())
			err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: "apigenie had an internal error, which its log describes"}
		}
	}()
	return work()
}

const (
	codeNotInitialized = -32002
	codeCancelled      = -32800
	codeRequestFailed  = -32803
)

func (s *server) reply(id jsonrpc2.ID, result any, err error) {
	if err == nil {
		_ = s.conn.Reply(s.ctx, id, result) // a broken connection ends Serve
		return
	}
	failure, ok := errors.AsType[*jsonrpc2.Error](err)
	if !ok {
		failure = &jsonrpc2.Error{Code: codeRequestFailed, Message: err.Error()}
	}
	_ = s.conn.ReplyWithError(s.ctx, id, failure)
}

func (s *server) notify(method string, params any) { _ = s.conn.Notify(s.ctx, method, params) }

func decode(params *json.RawMessage, into any) error {
	if params == nil {
		return nil
	}
	if err := json.Unmarshal(*params, into); err != nil {
		return invalidParams(err.Error())
	}
	return nil
}

func invalidParams(why string) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: why}
}

func decodeDocument(raw *json.RawMessage) (params documentParams, err error) {
	if err = decode(raw, &params); err == nil && params.TextDocument.URI == "" {
		err = invalidParams("there is no textDocument.uri")
	}
	return params, err
}

// outOfTurn refuses what the protocol does not allow before initialize, after it, or after shutdown.
func (s *server) outOfTurn(method string) error {
	switch {
	case method == "exit":
	case s.shutDown:
		return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the server has been shut down"}
	case s.started && method == "initialize":
		return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the server has been initialized already"}
	case !s.started && method != "initialize":
		return &jsonrpc2.Error{Code: codeNotInitialized, Message: "initialize must come first"}
	}
	return nil
}

func (s *server) dispatch(request *jsonrpc2.Request) (any, error) {
	if err := s.outOfTurn(request.Method); err != nil {
		return nil, err
	}
	if request.Notif {
		return nil, s.take(request.Method, request.Params)
	}
	switch request.Method {
	case "initialize":
		var client initializeParams
		if err := decode(request.Params, &client); err != nil {
			return nil, err
		}
		s.client, s.started = client, true
		client.Options.applyTo(&s.choice)
		return capabilities(), nil
	case "shutdown":
		s.shutDown = true
		clear(s.documents)
		s.reset(request.ID) // some editors kill the server once they have the answer
		return later{}, nil
	case "workspace/executeCommand":
		return s.execute(request)
	}
	answer := map[string]func(*query) any{
		"textDocument/completion": (*query).completion, "textDocument/hover": (*query).hover, "textDocument/definition": (*query).definition,
		"textDocument/documentSymbol": (*query).symbols, "textDocument/foldingRange": (*query).folds,
		"textDocument/codeLens": (*query).lenses, "textDocument/codeAction": (*query).actions,
		"apigenie/regions": (*query).tests, "apigenie/environments": (*query).environments,
	}[request.Method]
	if answer == nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("there is no request %q", request.Method)}
	}
	params, err := decodeDocument(request.Params)
	if err != nil {
		return nil, err
	}
	d, err := s.document(params.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	s.refresh()
	return answer(s.newQuery(d, params)), nil
}

// take acts on a notification, and drops one that it does not know.
func (s *server) take(method string, raw *json.RawMessage) error {
	edit := map[string]func(documentParams){"textDocument/didOpen": s.open, "textDocument/didChange": s.change, "textDocument/didClose": s.close}[method]
	switch {
	case method == "exit":
		s.stop()
	case method == "$/cancelRequest" || method == "window/workDoneProgress/cancel":
		return s.cancel(raw)
	case edit != nil:
		params, err := decodeDocument(raw)
		if err != nil {
			return err
		}
		edit(params)
	}
	return nil
}

func capabilities() object {
	const incremental = 2
	return object{"serverInfo": object{"name": "apigenie"}, "capabilities": object{
		"textDocumentSync":   object{"openClose": true, "change": incremental},
		"completionProvider": object{"triggerCharacters": []string{"@", "{", "$", ".", `"`, ":", " "}},
		"hoverProvider":      true, "definitionProvider": true, "documentSymbolProvider": true, "foldingRangeProvider": true,
		"codeLensProvider": object{}, "codeActionProvider": true,
		"executeCommandProvider": object{"commands": []string{runCommand, chooseCommand, resetCommand}},
	}}
}
