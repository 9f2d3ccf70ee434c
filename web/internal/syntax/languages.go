package syntax

import (
	"cmp"
	"path"
	"strings"
	"sync"
)

type language struct {
	names    string // file names, extensions and the words after a Markdown fence
	regions  []region
	keywords string
	inWords  string // what a word may hold besides letters and digits
	anyCase  bool
	keys     bool // a line may start with a key
	tags     bool
	prose    bool // plain words mean nothing

	classes map[string]Class
}

// For returns a Scanner for a file's path or a language's name.
func For(file string) Scanner {
	name := strings.ToLower(path.Base(file))
	return Scanner{language: cmp.Or(byName()[name], byName()[strings.TrimPrefix(path.Ext(name), ".")])}
}

var byName = sync.OnceValue(func() map[string]*language {
	index := map[string]*language{}
	for _, l := range languages() {
		l.classes = map[string]Class{}
		for class, words := range map[Class]string{Keyword: l.keywords, Constant: "true false null nil NULL None True False undefined nullptr iota"} {
			for word := range strings.FieldsSeq(words) {
				l.classes[word] = class
			}
		}
		for name := range strings.FieldsSeq(l.names) {
			index[name] = &l
		}
	}
	return index
})

func languages() []language {
	toEnd := func(open string) region { return region{open: open, class: Comment} }
	block := func(open, end string, class Class) region {
		return region{open: open, close: end, class: class, multiline: true}
	}
	var (
		slashes, stars, dashes = toEnd("//"), block("/*", "*/", Comment), toEnd("--")
		hash                   = region{open: "#", class: Comment, spaced: true}
		double                 = region{open: `"`, close: `"`, class: String, escapes: true}
		single                 = region{open: "'", close: "'", class: String, escapes: true}
		triple, tripleSingle   = block(`"""`, `"""`, String), block("'''", "'''", String)
		cLike                  = []region{slashes, stars, triple, double, single}
		script                 = []region{hash, double, single}
		// Text that needs no quotes is full of apostrophes.
		loose = []region{hash, {open: `"`, close: `"`, class: String, escapes: true, spaced: true}, {open: "'", close: "'", class: String, spaced: true}}
	)
	const (
		flow    = "if else for while do break continue return switch case default "
		objects = flow + "try catch finally throw class new this import public private protected static enum "
		numbers = "void bool char short int long float double "
	)
	return []language{
		{names: "go golang", regions: []region{slashes, stars, double, single, block("`", "`", String)},
			keywords: "break case chan const continue default defer else fallthrough for func go goto if import interface map package range return select struct switch type var"},
		{names: "go.mod go.work", regions: []region{slashes, double}, inWords: "./-+", keywords: "module go toolchain require replace exclude retract tool use"},
		{names: "c h cc cpp cxx hpp hh c++ m mm cu ino", regions: []region{slashes, stars, double, single},
			keywords: objects + numbers + "auto const constexpr define delete endif extern goto ifdef ifndef include inline namespace operator pragma signed sizeof struct template typedef typename union unsigned using virtual volatile"},
		{names: "java cs csharp dart groovy gradle jenkinsfile", regions: cLike,
			keywords: objects + numbers + "abstract async await boolean const def extends final foreach implements in instanceof interface internal namespace override package readonly record sealed string struct super synchronized throws using var virtual"},
		{names: "kt kts kotlin scala swift", regions: cLike,
			keywords: objects + "as async await companion data def defer extends extension fun func guard in init interface is let match object override package protocol sealed self struct suspend throws trait val var when where with"},
		{names: "js mjs cjs jsx ts mts tsx javascript typescript", regions: []region{slashes, stars, double, single, {open: "`", close: "`", class: String, escapes: true, multiline: true}},
			keywords: objects + "as async await const declare delete export extends from function implements in instanceof interface keyof let of readonly super type typeof var void yield"},
		{names: "rs rust zig", regions: []region{slashes, stars, {open: `'"`, close: "'", class: String}, double},
			keywords: "as async await break comptime const continue crate defer dyn else enum extern fn for if impl in let loop match mod move mut pub ref return self Self static struct super switch trait try type unsafe use var where while"},
		{names: "py pyi python bzl bazel star", regions: []region{toEnd("#"), triple, tripleSingle, double, single},
			keywords: "and as assert async await break case class continue def del elif else except finally for from global if import in is lambda match nonlocal not or pass raise return try while with yield"},
		{names: "rb ruby rake gemspec gemfile rakefile cr ex exs elixir jl", regions: append([]region{triple}, script...),
			keywords: "alias and begin break case class cond def defmodule defp do else elseif elsif end ensure fn for function if import in module next not or raise require rescue return self struct then unless until use when while with yield"},
		{names: "php pl pm perl r", regions: append([]region{stars, {open: "//", class: Comment, spaced: true}}, script...),
			keywords: objects + "as const echo elseif elsif extends fn foreach function implements interface match my namespace our package sub unless use"},
		{names: "sh bash zsh fish shell console ps1 envrc", regions: script, inWords: "-./",
			keywords: "case do done elif else esac exit export fi for function if in local readonly return set then trap unset until while"},
		{names: "makefile gnumakefile mk make justfile cmake cmakelists.txt", regions: loose, keys: true, inWords: "-.", keywords: "define else endef endif export ifdef ifeq ifndef ifneq include"},
		{names: "dockerfile containerfile docker", regions: loose, inWords: "-./",
			keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN SHELL USER VOLUME WORKDIR"},
		{names: "yaml yml toml ini cfg conf env properties editorconfig gitignore gitattributes caddyfile", regions: loose, keys: true, inWords: "-./"},
		{names: "json jsonc jsonl json5 ipynb", regions: []region{slashes, double}, keys: true, inWords: "."},
		{names: "tf hcl nix proto graphql gql", regions: []region{hash, slashes, stars, triple, double}, keys: true,
			keywords: "data else enum if import in inherit input let locals message module option output package provider query repeated resource returns rpc service syntax then type variable with"},
		{names: "sql", regions: []region{dashes, stars, double, {open: "'", close: "'", class: String}}, anyCase: true,
			keywords: "add alter and as begin by case check column commit create default delete distinct drop else end exists foreign from group having in index inner insert into is join key left limit not on or order primary references select set table then union unique update values view when where with"},
		{names: "lua", regions: []region{block("--[[", "]]", Comment), dashes, double, single},
			keywords: "and break do else elseif end for function goto if in local not or repeat return then until while"},
		{names: "hs haskell elm", regions: []region{block("{-", "-}", Comment), dashes, double},
			keywords: "case class data deriving do else if import in instance let module newtype of then type where"},
		{names: "css scss less", regions: []region{stars, double, single}, keys: true, inWords: "-", keywords: "import important keyframes media supports"},
		{names: "html htm xml svg xhtml vue svelte tmpl plist csproj", regions: []region{block("<!--", "-->", Comment), loose[1]}, tags: true, prose: true, inWords: "-:"},
		{names: "md markdown mdx", prose: true, regions: []region{block("```", "```", String), block("<!--", "-->", Comment),
			{open: "`", close: "`", class: String}, {open: "](", close: ")", class: Constant}, {open: "#", class: Keyword, leading: true}}},
		{names: "diff patch", prose: true, regions: []region{
			{open: "+", class: String, leading: true}, {open: "-", class: Keyword, leading: true}, {open: "@@", class: Comment, leading: true}}},
	}
}
