package main

import (
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/bailey-forge/bailey/forge"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// localPages describes the commands that need no forge, as [forge.Manual] does the others.
func localPages(parent *cobra.Command) (pages []forge.Page) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			pages = append(pages, localPages(cmd)...)
			continue
		}
		_, args, _ := strings.Cut(cmd.Use, " ")
		page := forge.Page{Topic: forge.Topic{Name: strings.TrimPrefix(cmd.CommandPath(), "bailey "), Args: args, Summary: cmd.Short}, Details: cmd.Long}
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			value, help := pflag.UnquoteUsage(flag)
			if flag.DefValue != "" && !slices.Contains([]string{"false", "[]"}, flag.DefValue) {
				help += " (default " + flag.DefValue + ")"
			}
			page.Parameters = append(page.Parameters, forge.Parameter{Flag: "--" + flag.Name, Synopsis: "--" + flag.Name + " " + value, Help: help})
		})
		pages = append(pages, page)
	}
	return pages
}

func allPages(cmd *cobra.Command) []forge.Page {
	return append(localPages(cmd.Root()), forge.Manual()...)
}

const manual = `.TH BAILEY 1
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
{{range .}}.SS {{roff .Name}}
.B bailey {{roff .Name}}
{{with .Args}}{{roff .}}
{{end}}.PP
{{roff .Summary}}.
{{with .Details}}.PP
{{roff .}}
{{end}}{{range .Parameters}}.TP
{{roff .Synopsis}}
{{roff .Help}}
{{end}}{{end}}.SH EXIT STATUS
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
			return template.Must(template.New("").Funcs(template.FuncMap{"roff": roff}).Parse(manual)).Execute(cmd.OutOrStdout(), allPages(cmd))
		},
	}
}

// A script looks up the words before the cursor. Where it has nothing to offer, the shell offers files.
var completions = map[string]string{
	"bash": `_bailey() {
	local words
	case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
{{range .}}	"{{.After}} "{{if .Flags}}*{{end}}) words="{{.Words}}" ;;
{{end}}	esac
	[[ $words == -* && ${COMP_WORDS[COMP_CWORD]} != -* ]] || COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _bailey bailey
`,
	"zsh": `#compdef bailey
local offered
case "${words[2,CURRENT-1]} " in
{{range .}}"{{.After}} "{{if .Flags}}*{{end}}) offered="{{.Words}}" ;;
{{end}}esac
if [[ $offered == -* && $PREFIX != -* ]]; then _files; else compadd -- ${=offered}; fi
`,
	"fish": `function __bailey_after
	set -l words (commandline -opc)
	set -e words[1]
	string match -q -- $argv[1] "$words "
end
{{range .}}complete -c bailey -n '__bailey_after "{{.After}} {{if .Flags}}*"'{{else}}"' -f{{end}} -a '{{.Words}}'
{{end}}`,
}

// offer is what may follow some words: more words of a command's name, or its flags.
type offer struct {
	After, Words string
	Flags        bool
}

func offers(pages []forge.Page) (all []offer) {
	next := map[string][]string{}
	for _, page := range pages {
		words := strings.Fields(page.Name)
		for i, word := range words {
			if after := strings.Join(words[:i], " "); !slices.Contains(next[after], word) {
				next[after] = append(next[after], word)
			}
		}
		flags := "--help --json"
		for _, p := range page.Parameters {
			flags = strings.TrimSpace(flags + " " + p.Flag)
		}
		all = append(all, offer{page.Name, flags, true})
	}
	for _, after := range slices.Sorted(maps.Keys(next)) {
		all = append(all, offer{after, strings.Join(next[after], " "), false})
	}
	return all
}

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "completion bash|zsh|fish", Short: "Print a shell's completion script", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			script, known := completions[args[0]]
			if !known {
				return fault.New(fault.Usage, "there is no script for that shell").Hint("name bash, zsh or fish")
			}
			return template.Must(template.New("").Parse(script)).Execute(cmd.OutOrStdout(), offers(allPages(cmd)))
		},
	}
}
