package main

import (
	"cmp"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/generate"
)

type generateFlags struct {
	generate.Options
	specs  []string
	output string
	force  bool
}

func (p *process) generateCommand() *cobra.Command {
	var f generateFlags
	command := &cobra.Command{
		Use:     "generate --spec FILE",
		Short:   "Write a .http suite from an AsyncAPI document",
		Example: "  apigenie generate --spec asyncapi.yaml --invalid -o contract.http",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(f.specs) == 0 || len(args) > 0 {
				return usage("generate needs a document, named with --spec")
			}
			return p.generate(f)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.specs, "spec", nil, "the AsyncAPI document in `FILE` (repeatable)")
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE` and not to standard output")
	flags.BoolVar(&f.force, "force", false, "replace the output file if it exists")
	flags.BoolVar(&f.Invalid, "invalid", false, "add @invalid regions that each break one rule")
	flags.BoolVar(&f.AnyReply, "any-reply", false, "where a reply has several messages, write only the region that accepts any of them")
	return command
}

func (p *process) generate(f generateFlags) error {
	contract, err := p.loadContract(f.specs)
	if err != nil {
		return err
	}
	suite := generate.Write(contract, f.Options)
	if suite.Regions == 0 {
		suite.Warnings.Add(diag.Errorf("generate.empty", "the suite has no region").WithSeverity(diag.Warning))
	}
	p.console(p.stderr).Findings(suite.Warnings)
	if f.output == "" || f.output == "-" {
		_, err = io.WriteString(p.stdout, suite.Text)
	} else {
		err = writeSuite(f.output, suite.Text, f.force, 0o666)
	}
	if err != nil {
		return diag.From(err, "file.unwritable")
	}
	return nil
}

func writeSuite(path, text string, replace bool, mode fs.FileMode) error {
	file, err := createFile(path, replace, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return cmp.Or(err, file.Close())
}
