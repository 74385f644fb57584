package main

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/environment"
	"apigenie/parser"
	"apigenie/reporter"
)

// complete teaches the shells' completion the values of a command's flags, whichever of them it has.
func (p *process) complete(command *cobra.Command) {
	if strings.Contains(command.Use, "PATH") {
		command.ValidArgsFunction = cobra.FixedCompletions([]string{"http", "rest"}, cobra.ShellCompDirectiveFilterFileExt)
	}
	for flag, values := range map[string]func(paths []string) []string{
		"env":    p.environmentsOf,
		"name":   p.fromRegions(func(region *parser.Region) []string { return []string{region.Name()} }),
		"tag":    p.fromRegions(tagsOf),
		"report": func([]string) []string { return slices.Collect(maps.Keys(reporter.Formats)) },
	} {
		if command.Flags().Lookup(flag) == nil {
			continue
		}
		_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, arguments []string, typed string) ([]string, cobra.ShellCompDirective) {
			if arguments = slices.DeleteFunc(arguments, func(a string) bool { return a == stdinPath }); len(arguments) == 0 {
				arguments = []string{"."}
			}
			paths, _ := expandPaths(arguments, nil)
			offers := slices.DeleteFunc(values(paths), func(offer string) bool {
				// The shells' scripts would split such a word, or expand it.
				return offer == "" || !strings.HasPrefix(offer, typed) || strings.ContainsFunc(offer, unicode.IsControl) || strings.ContainsAny(offer, "$`")
			})
			slices.Sort(offers)
			return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
		})
	}
}

func (p *process) environmentsOf(paths []string) []string {
	loader := &environment.Loader{Read: p.read, Secrets: p.secrets, Getenv: p.getenv}
	for _, path := range paths {
		loader.Load(filepath.Dir(path))
	}
	return loader.Available()
}

func (p *process) fromRegions(words func(*parser.Region) []string) func(paths []string) []string {
	return func(paths []string) (all []string) {
		for _, path := range paths {
			if source, err := diag.ReadFunc(p.read).Source(path); err == nil {
				for _, region := range parser.Parse(source).Regions {
					all = append(all, words(region)...)
				}
			}
		}
		return all
	}
}
