package main

import (
	"slices"

	"github.com/spf13/cobra"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/parser"
	"apigenie/reporter"
)

func (p *process) checkCommand() *cobra.Command {
	var f projectFlags
	var asJSON bool
	command := &cobra.Command{
		Use:     "check [PATH...]",
		Short:   "Find the mistakes in request files and AsyncAPI documents, without sending anything",
		Example: "  apigenie check tests --spec asyncapi.yaml",
		RunE:    func(_ *cobra.Command, paths []string) error { return p.check(f, paths, asJSON) },
	}
	f.register(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "write the regions, channels, operations and findings as JSON")
	return command
}

func (p *process) check(f projectFlags, arguments []string, asJSON bool) error {
	project, err := p.newProject(f)
	if err != nil {
		return err
	}
	if len(arguments)+len(f.specs) == 0 {
		arguments = []string{"."}
	}
	paths, general := expandPaths(arguments, nil)
	var checked reporter.Checked
	for _, path := range f.specs {
		if d, err := project.compiler.LoadSpec(path); err != nil {
			checked.Specs = append(checked.Specs, reporter.CheckedSpec{File: path, Problems: diag.List{diag.From(err, "file.unreadable")}})
		} else {
			project.compiler.Specs = append(project.compiler.Specs, d)
		}
	}
	for _, path := range paths {
		plan, unreadable := project.compile(path)
		if unreadable != nil {
			checked.Files = append(checked.Files, reporter.CheckedFile{File: path, Problems: diag.List{unreadable}})
			continue
		}
		file := reporter.CheckedFile{File: plan.File.Source.Name, Regions: listRegions(plan.File), Problems: plan.Findings}
		if !plan.Findings.HasErrors() {
			file.Problems = slices.Concat(plan.Findings, plan.Lint(p.secrets))
		}
		checked.Files = append(checked.Files, file)
	}
	for _, d := range project.compiler.Documents() {
		checked.Specs = append(checked.Specs, describeSpec(d))
	}
	project.checkEnvironment()
	checked.Problems = slices.Concat(general, project.findings)

	if asJSON {
		if err := checked.WriteJSON(p.stdout, reporter.Redactor{Secrets: p.secrets}); err != nil {
			return err
		}
	} else {
		p.console(p.stdout).Checked(&checked)
	}
	p.annotations(asJSON).Findings(reporter.Redactor{Secrets: p.secrets}.Findings(checked.All()))
	if checked.All().HasErrors() {
		return exitUnusable
	}
	return nil
}

func listRegions(file *parser.File) []reporter.CheckedRegion {
	var regions []reporter.CheckedRegion
	for _, region := range file.Regions {
		if request := region.Request; request != nil {
			regions = append(regions, reporter.CheckedRegion{
				Line: request.Line.Line(), Method: request.Method, URL: request.URLText(), Name: orNull(region.Name()),
			})
		}
	}
	return regions
}

func describeSpec(d *asyncapi.Document) reporter.CheckedSpec {
	spec := reporter.CheckedSpec{File: d.Path, Problems: d.Lint()}
	for _, c := range d.Channels {
		spec.Channels = append(spec.Channels, reporter.CheckedChannel{
			ID: c.ID, Address: orNull(c.Address), Topic: orNull(c.Topic), Partitions: orNull(c.Partitions),
		})
	}
	for _, o := range d.Operations {
		operation := reporter.CheckedOperation{ID: orNull(o.ID), Action: string(o.Action), Channel: o.Channel.ID, Messages: len(o.Messages)}
		if o.Reply != nil && o.Reply.Channel != nil {
			operation.Reply = &o.Reply.Channel.ID
		}
		spec.Operations = append(spec.Operations, operation)
	}
	return spec
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
