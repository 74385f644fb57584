package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// results keeps the files of an editor that can only show documents. Only the run whose turn it is uses it.
type results struct{ resultDir string }

// show puts a result before the user of an editor that knows nothing of apigenie.
func (s *server) show(result outcome) {
	const errorMessage, infoMessage = 1, 3
	summary, kind := result.Report.Summary, infoMessage
	message := fmt.Sprintf("%d passed, %d did not", summary.Passed, summary.Total()-summary.Passed)
	switch path, err := s.saveResult(result.Text); {
	case err != nil:
		message += "; " + err.Error()
	case !s.client.Capabilities.Window.ShowDocument.Support:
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
func (r *results) saveResult(text string) (path string, err error) {
	if r.resultDir == "" {
		if r.resultDir, err = os.MkdirTemp("", "apigenie"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(r.resultDir, "result-"+time.Now().Format("150405.000")+".txt")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (r *results) removeResults() {
	if r.resultDir != "" {
		_ = os.RemoveAll(r.resultDir)
		r.resultDir = ""
	}
}
