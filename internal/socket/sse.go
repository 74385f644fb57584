package socket

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/web"
	"apigenie/internal/wire"
)

const eventStream = "text/event-stream"

type events struct {
	config Config
	body   io.ReadCloser
	// heard is signalled when bytes have come, and over is closed once the buffer has failed.
	heard, over chan struct{}
}

// DialEvents is a feed.Dial for server-sent events.
func (c Config) DialEvents(ctx context.Context, into *feed.Buffer) (feed.Link, error) {
	response, err := c.open(ctx, http.Header{"Accept": {eventStream}, "Cache-Control": {"no-cache"}}, http.StatusOK, "the stream of events")
	if err != nil {
		return nil, err
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != eventStream {
		return nil, refusal(response, diag.Errorf("connect.failed", "%s answered with %s, not %s", c.Server(), cmp.Or(kind, "no Content-Type"), eventStream))
	}
	if encoding := cmp.Or(response.Header.Get("Content-Encoding"), "identity"); encoding != "identity" {
		return nil, refusal(response, diag.Unsupported("a stream of events in "+encoding))
	}
	e := &events{config: c, body: response.Body, heard: make(chan struct{}, 1), over: make(chan struct{})}
	go func() {
		defer close(e.over)
		switch err := readEvents(e, c.Topic, into.Add); {
		case err == nil:
			into.Fail(diag.Errorf(feed.CodeEnded, "%s ended the stream", c.Server()))
		case errors.Is(err, bufio.ErrTooLong):
			into.Fail(feed.TooLarge("an event from " + c.Server()))
		default:
			into.Fail(feed.Lost(c.Server(), err))
		}
	}()
	return e, nil
}

// Read notes each sign of life, a comment included.
func (e *events) Read(p []byte) (int, error) {
	n, err := e.body.Read(p)
	if n > 0 {
		select {
		case e.heard <- struct{}{}:
		default:
		}
	}
	return n, err
}

// Subscribe spares a mark the Sync, which could tell it nothing of what is under way.
func (*events) Subscribe(context.Context, string, bool) (bool, error) { return false, nil }

func (*events) Hears(string) (bool, bool) { return false, false }

func (*events) Publish(context.Context, *wire.Message) (func(context.Context) error, error) {
	return nil, diag.Errorf("send.refused", "only the server sends on a stream of events")
}

// Sync waits for a sign of life, since the protocol has no ping: more of the stream, or an answer to another request.
func (e *events) Sync(ctx context.Context) error {
	select {
	case <-e.heard: // from before
	default:
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan struct{})
	go func() {
		if e.config.answers(ctx) {
			close(answered)
		}
	}()
	select {
	case <-answered:
	case <-e.heard:
	case <-e.over:
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		return diag.Errorf("connection.silent", "%s sent nothing more and did not answer OPTIONS, so it may have hung", e.config.Server()).
			WithHint("see the server's log; one that takes a single request at a time must send a comment now and then")
	}
	return nil
}

// answers asks what a browser does before a request to another origin, which opens no stream and needs no login.
// Any answer will do, but for a gateway's word that the server behind it gave none.
func (c Config) answers(ctx context.Context) bool {
	response, err := c.Client.Open(ctx, web.Request{
		Method: http.MethodOptions, URL: c.Request.URL, Header: http.Header{"Host": c.Request.Header["Host"]}, NoRedirect: true, Route: c.Request.Route,
	})
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadGateway || response.StatusCode > http.StatusGatewayTimeout
}

func (e *events) Close() { _ = e.body.Close() }
