package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (p *process) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version, which is the tag or commit that was built", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version := "(devel)"
			if built, ok := debug.ReadBuildInfo(); ok && built.Main.Version != "" {
				version = built.Main.Version
			}
			_, err := fmt.Fprintf(p.stdout, "apigenie %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
