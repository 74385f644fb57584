package regions

import (
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/parser"
)

// output is a >> line.
type output struct{}

func (c *compilation) compileOutputs(tree *parser.Region) []*output {
	for _, line := range tree.Outputs {
		c.report(diag.Unsupported("saving a response with >>").At(line))
	}
	return nil
}

// saveOutputs writes a response to the region's files.
func (f *fileRun) saveOutputs(*Region, *expr.Response) error { return nil }
