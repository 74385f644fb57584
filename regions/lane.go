package regions

import (
	"context"
	"net/http"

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
