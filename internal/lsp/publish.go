package lsp

import (
	"time"
)

// pollInterval is how often the files that documents depend on are looked at. Not every editor tells of changes.
const pollInterval = 500 * time.Millisecond

func (s *server) wake() {
	select {
	case s.changes <- struct{}{}:
	default:
	}
}

func (s *server) refresh() {
	if s.backend.Changed() {
		s.reconsider()
	}
}

// reconsider is for a change outside the documents, which may also change where their lenses say that a run will go.
func (s *server) reconsider() {
	if s.invalidate(); s.client.Capabilities.Workspace.CodeLens.RefreshSupport && !s.shutDown {
		s.tasks.Go(func() { _ = s.conn.Call(s.ctx, "workspace/codeLens/refresh", nil, nil) })
	}
}

// keepPublishing works apart from the handler, so that a burst of edits is looked at once.
func (s *server) keepPublishing() {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.changes:
			s.publish()
		case <-poll.C:
			s.mu.Lock()
			s.refresh()
			s.mu.Unlock()
			s.publish()
		}
	}
}

func (s *server) publish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.documents {
		if d.published && (d.glanced.IsZero() || time.Since(d.glanced) < pollInterval/2) {
			continue
		}
		d.published = true
		_ = s.guard(func() error {
			d.glanced = time.Time{}
			diagnostics := s.glance(d)
			if diagnostics != nil {
				d.glanced = time.Now()
			} else {
				diagnostics, d.secrets = s.analyze(d).diagnostics(s.client.Capabilities.TextDocument), s.analyze(d).Secrets
			}
			d.edits = edits{shown: diagnostics}
			s.notify("textDocument/publishDiagnostics", object{"uri": d.uri, "version": d.version, "diagnostics": diagnostics})
			return nil
		})
	}
}
