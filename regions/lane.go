package regions

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/web"
)

// lane is what files that run one after another hand on to each other, and where their results go.
type lane struct {
	sink    event.Sink
	globals expr.Globals
	cookies http.CookieJar
}

func newLane(sink event.Sink) *lane { return &lane{sink: sink, cookies: web.NewJar()} }

// RunApart is Run for a file that runs beside others. It has its own sink, cookies and global variables.
func (s *Session) RunApart(ctx context.Context, plan *Plan, sink event.Sink) {
	f := s.newFileRun(plan)
	f.lane = newLane(sink)
	f.run(ctx)
	f.endStandIns(ctx)
}

// fork is for a user of a load test, who starts with the lane's cookies and globals, and from then on has its own.
func (l *lane) fork() *lane {
	own := &lane{sink: l.sink, cookies: layeredJar{web.NewJar(), l.cookies}}
	for name, v := range l.globals.Range {
		own.globals.Store(name, v)
	}
	return own
}

type layeredJar struct {
	http.CookieJar
	below http.CookieJar
}

func (j layeredJar) Cookies(u *url.URL) []*http.Cookie {
	own := j.CookieJar.Cookies(u)
	return append(own, slices.DeleteFunc(j.below.Cookies(u), func(inherited *http.Cookie) bool {
		return slices.ContainsFunc(own, func(c *http.Cookie) bool { return c.Name == inherited.Name })
	})...)
}
