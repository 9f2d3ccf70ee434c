package main

import (
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bailey-forge/bailey/forge/client"
)

// localPages describes the commands that need no forge, as [client.Manual] does the others.
func localPages(parent *cobra.Command) (pages []client.Page) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			pages = append(pages, localPages(cmd)...)
			continue
		}
		_, args, _ := strings.Cut(cmd.Use, " ")
		page := client.Page{Topic: client.Topic{Name: strings.TrimPrefix(cmd.CommandPath(), "bailey "), Args: args, Summary: cmd.Short}, Details: cmd.Long}
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			value, help := pflag.UnquoteUsage(flag)
			if flag.DefValue != "" && !slices.Contains([]string{"false", "[]"}, flag.DefValue) {
				help += " (default " + flag.DefValue + ")"
			}
			page.Parameters = append(page.Parameters, client.Parameter{Flag: "--" + flag.Name, Synopsis: "--" + flag.Name + " " + value, Help: help})
		})
		pages = append(pages, page)
	}
	return pages
}

const manual = `.TH BAILEY 1 "" "Bailey{{with .Version}} {{roff .}}{{end}}"
.SH NAME
bailey \- a git forge for teams whose code is mostly written by agents
.SH SYNOPSIS
.B bailey
.I COMMAND
.RI [ ARGUMENTS ]\ [ FLAGS ]
.SH DESCRIPTION
.B bailey serve
runs a forge. A few other commands work on its host or offline, and the rest are sent to a forge over SSH.
Each takes
.B \-\-help
and
.BR \-\-json .
Flags may stand anywhere before \-\-. A value of \- is read from standard input.
.SH COMMANDS
{{range .Pages}}.SS {{roff .Name}}
.B bailey {{roff .Name}}
{{with .Args}}{{roff .}}
{{end}}{{with .Summary}}.PP
{{roff .}}.
{{end}}{{with .Details}}.PP
{{roff .}}
{{end}}{{range .Parameters}}.TP
{{roff .Synopsis}}
{{roff .Help}}
{{end}}{{end}}.SH ENVIRONMENT
.TP
.BR BAILEY_FORGE ", or " \-\-forge " URL"
The forge that commands are sent to. Without it, this clone's SSH remote, or else ssh://git@127.0.0.1:2222.
.TP
.BR BAILEY_IDENTITY ", or " \-\-identity " FILE"
The SSH key to sign in with. Without it, ssh chooses.
.SH FILES
.TP
.I \(ti/.local/share/bailey
The data directory, unless \-\-data or BAILEY_DATA names another.
.TP
.IR /etc/default/bailey ", " /var/lib/bailey/data
The variables and the data directory of the packaged service.
.TP
.IR .bailey/policy.yaml ", " .bailey/triggers.yaml
A repository's rules and triggers, which are read from its trunk.
.SH EXIT STATUS
0 if done, 1 if refused or failed, and 2 for wrong usage.
.SH SEE ALSO
.BR git (1),
and the pages in
.I /usr/share/doc/bailey
`

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual", Short: "Print the man page", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// \& keeps a line that starts with a dot or a quote from being a request.
			escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&")
			roff := func(text string) string { return `\&` + escape.Replace(strings.TrimSpace(text)) }
			local := localPages(cmd.Root())
			for i := range local {
				if local[i].Details != "" { // in cobra, the long text takes the short one's place
					local[i].Summary = ""
				}
			}
			return template.Must(template.New("").Funcs(template.FuncMap{"roff": roff}).Parse(manual)).Execute(cmd.OutOrStdout(), struct {
				Version string
				Pages   []client.Page
			}{version, append(local, client.Manual()...)})
		},
	}
}
