package main

import "github.com/spf13/cobra"

func (a *app) devCommand() *cobra.Command {
	var port int
	command := &cobra.Command{
		Use:   "dev",
		Short: "Keep the sandbox, the functions and the status page running",
		Long: `Keep the sandbox, the functions and the status page running on loopback, and print their addresses.
Other commands attach to it, scheduled calls are made, and edits to the configuration take effect at once.`,
		Example: "  freshet dev\n  freshet dev --port 9400",
		RunE: func(command *cobra.Command, _ []string) error {
			if a.cloud {
				return usagef("dev runs the sandbox, and cannot be used with --cloud")
			}
			return a.dev(command.Context(), port)
		},
	}
	command.Flags().IntVar(&port, "port", 0, "`port` of the sandbox and the status page (default: any free one)")
	return command
}
