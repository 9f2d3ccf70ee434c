package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/client"
	"github.com/bailey-forge/bailey/internal/fault"
)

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

// completionRule is what may follow some words: more words of a command's name, or its flags.
type completionRule struct {
	After, Words string
	Flags        bool
}

func completionRules(local, sent []client.Page) (all []completionRule) {
	flagName := regexp.MustCompile(`--[a-z][a-z-]*`)
	next := map[string][]string{}
	for n, page := range slices.Concat(local, sent) {
		words := strings.Fields(page.Name)
		for i, word := range words {
			if after := strings.Join(words[:i], " "); !slices.Contains(next[after], word) {
				next[after] = append(next[after], word)
			}
		}
		flags := append(flagName.FindAllString(page.Args, -1), "--help", "--json")
		for _, p := range page.Parameters {
			flags = append(flags, flagName.FindAllString(p.Flag, 1)...)
		}
		if n >= len(local) {
			flags = append(flags, "--forge", "--identity")
		}
		slices.Sort(flags)
		all = append(all, completionRule{page.Name, strings.Join(slices.Compact(flags), " "), true})
	}
	for _, after := range slices.Sorted(maps.Keys(next)) {
		all = append(all, completionRule{after, strings.Join(next[after], " "), false})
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
			return template.Must(template.New("").Parse(script)).Execute(cmd.OutOrStdout(), completionRules(localPages(cmd.Root()), client.Manual()))
		},
	}
}
