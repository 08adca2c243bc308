package main

import (
	"github.com/spf13/cobra"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail/doctor"
)

func newDoctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Show what this machine offers and lacks, with the fix for each",
		Long: `Try what a sandbox needs, as the user that you are now, and change nothing.
Each check is ok, limited (run works, with less) or missing (run does not work).
The status is 1 if anything is missing.`,
		Example: `  sandboxfs doctor
  sandboxfs doctor --json`,
		Args: wantArgs(0, 0, "no arguments"),
		RunE: func(*cobra.Command, []string) error {
			findings := doctor.Examine()
			out := newOutput()
			if asJSON {
				for _, f := range findings {
					out.json(f)
				}
			} else {
				out.table(findingRows(findings))
			}
			if err := out.flush(); err != nil {
				return err
			}
			if !doctor.Ready(findings) {
				return statusNo
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each check")
	return cmd
}

func findingRows(findings []doctor.Finding) (rows [][]cell) {
	styles := map[doctor.Status]style{doctor.OK: green, doctor.Limited: yellow, doctor.Missing: red}
	for _, f := range findings {
		rows = append(rows, []cell{{text: f.Check}, {string(f.Status), styles[f.Status]}, {text: quote.Line(string(f.Detail))}})
		if f.Fix != "" {
			rows = append(rows, []cell{{}, {}, {"fix: " + quote.Line(string(f.Fix)), bold}})
		}
	}
	return rows
}
