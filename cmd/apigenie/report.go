package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
)

type reportFlags struct {
	prometheusFlags
	connectionFlags
	reports, baseline []string
}

func (p *process) reportCommand() *cobra.Command {
	var f reportFlags
	command := &cobra.Command{
		Use:   "report FILE...",
		Short: "Render a load test's saved result, merge its shards, or compare two runs",
		Example: "  apigenie report shard-*.json --report html=load.html\n" +
			"  apigenie report before.json after.json",
		Args: cobra.MinimumNArgs(1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.reports, "report", nil, reportUsage)
	flags.StringArrayVar(&f.baseline, "baseline", nil, "compare with the run in this `FILE` (repeatable, for its shards)")
	f.registerQueries(command)
	f.connectionFlags.register(flags)
	command.RunE = func(command *cobra.Command, paths []string) error { return p.report(command.Context(), &f, paths) }
	return command
}

func (p *process) report(ctx context.Context, f *reportFlags, paths []string) error {
	inputs := slices.Concat(paths, f.baseline)
	config, tlsErr := f.tlsConfig(p)
	parts, err := readResults(paths)
	before, baselineErr := readResults(f.baseline)
	if err = cmp.Or(err, baselineErr, tlsErr); err != nil {
		return err
	}
	if len(before) == 0 && len(parts) == 2 && parts[0].Shard == nil && parts[1].Shard == nil {
		before, parts, f.baseline = parts[:1], parts[1:], paths[:1]
	}
	result, err := whole(parts)
	if err == nil && len(before) > 0 {
		if before[0], err = whole(before); err == nil {
			result.Comparison = measure.Compare(f.baseline[0], before[0], result)
		}
	}
	if err != nil {
		return err
	}
	reports, err := p.openReports(f.reports, inputs) // only now, since it empties the files
	if err != nil {
		return err
	}
	f.addQueries(ctx, p, config, result)
	(&consoleFlags{}).console(p, reports.onStdout).LoadResult(result)
	return p.writeLoad(reports, result, verdict(ctx, result))
}

func readResults(paths []string) ([]*measure.Result, error) {
	results := make([]*measure.Result, len(paths))
	for i, path := range paths {
		source, err := diag.ReadFunc(diag.ReadFile).Source(path)
		if err != nil {
			return nil, diag.From(err, "file.unreadable")
		}
		if results[i], err = measure.Read([]byte(source.Text)); err != nil {
			return nil, diag.Errorf("report.invalid", "%s cannot be read: %v", path, err).WithHint("save a result with apigenie load --report json=FILE")
		}
	}
	return results, nil
}

// whole makes one judged result of a run's files.
func whole(parts []*measure.Result) (*measure.Result, error) {
	if !slices.ContainsFunc(parts, func(r *measure.Result) bool { return r.Shard == nil }) {
		merged, err := measure.Merge(parts)
		if err != nil {
			return nil, diag.From(err, "report.invalid")
		}
		return merged, nil
	}
	if len(parts) > 1 {
		return nil, diag.Errorf("report.invalid", "only the shards of one run can be merged").WithHint("to compare runs, name the earlier one with --baseline")
	}
	parts[0].Judge()
	return parts[0], nil
}
