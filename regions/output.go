package regions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/parser"
)

// output is a >> line.
type output struct {
	path      *filePath
	overwrite bool
}

func (c *compilation) compileOutputs(tree *parser.Region) (outputs []*output) {
	for _, line := range tree.Outputs {
		if c.region.StandIn {
			c.report(diag.Errorf("output.invalid", "a stand-in has no response to save").At(line).WithHint("read its records with a region of their own"))
		}
		mark, written := line.Word()
		path, saved := c.template(written, false), ""
		if text, err := path.Text(c.trial); err == nil && !c.needsOf(path, c.region.index, nil).varies() {
			saved = absolute(c.path(text))
		}
		// What a script or a loop gives may have come from a response too.
		isForeign := func(t *expr.Template) bool { return c.isReceived(t) || c.needsOf(t, c.region.index, nil).assigned }
		outputs, c.saved = append(outputs, &output{c.filePath(path, isForeign), mark.Text() == ">>!"}), append(c.saved, saved)
	}
	return outputs
}

// isSaved reports whether an earlier >> writes a file, which then cannot be read before the run.
func (c *compilation) isSaved(path string) bool { return slices.Contains(c.saved, absolute(path)) }

// mayBeSaved is also true if the path of an earlier >> is not known yet.
func (c *compilation) mayBeSaved(path string) bool {
	return c.isSaved(path) || slices.Contains(c.saved, "")
}

// saveOutputs writes an HTTP body's bytes, or the JSON of the records' values, to the region's files. The response may be nil.
func (f *fileRun) saveOutputs(region *Region, response *expr.Response) error {
	if response == nil {
		return nil
	}
	for _, o := range region.outputs {
		path, err := o.path.resolve(f.scope, "output.invalid")
		if err != nil {
			return err
		}
		data := response.Bytes
		if region.exchange != nil {
			data = append(value.AppendJSON(nil, response.Body), '\n')
		}
		if f.session.Saved != nil {
			f.session.Saved(path)
		}
		if err := o.write(path, data); err != nil {
			return diag.Errorf("output.failed", "the response cannot be saved: %v", err).At(o.path.span)
		}
	}
	return nil
}

// write goes on to name-1.ext, name-2.ext and so on, unless it may overwrite.
func (o *output) write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if o.overwrite {
		return os.WriteFile(path, data, 0o666)
	}
	extension := filepath.Ext(path)
	for n, name := 1, path; ; n++ {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = file.Write(data)
			return errors.Join(err, file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), n, extension)
	}
}
