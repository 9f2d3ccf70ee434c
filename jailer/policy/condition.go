package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
	"github.com/bailey-forge/bailey/internal/yamlfile"
)

const (
	maxConditionSize    = 2000
	maxConditionNesting = 32
	maxRegexpSize       = 1000      // instructions
	maxConditionCost    = 2_000_000 // CEL's units: enough to look at each of 100,000 paths
)

var variables = map[string]struct {
	kind *cel.Type
	of   func(*Facts) any
}{
	"actor":         {cel.StringType, func(f *Facts) any { return f.Actor.Name }},
	"actor_kind":    {cel.StringType, func(f *Facts) any { return f.Actor.kind() }},
	"owner":         {cel.StringType, func(f *Facts) any { return f.Actor.Owner }},
	"ref":           {cel.StringType, func(f *Facts) any { return f.Ref }},
	"branch":        {cel.StringType, func(f *Facts) any { return f.Branch }},
	"paths":         {cel.ListType(cel.StringType), func(f *Facts) any { return f.Paths }},
	"commits":       {cel.IntType, func(f *Facts) any { return f.Commits }},
	"files_changed": {cel.IntType, func(f *Facts) any { return f.FilesChanged }},
	"lines_added":   {cel.IntType, func(f *Facts) any { return f.LinesAdded }},
	"lines_deleted": {cel.IntType, func(f *Facts) any { return f.LinesDeleted }},
	"forced":        {cel.BoolType, func(f *Facts) any { return f.Forced }},
}

// ranges lists the variables that can have only certain values.
var ranges = map[string]struct {
	has  func(string) bool
	says string
}{
	"actor_kind": {func(s string) bool { return s == "agent" || s == "human" }, `it is "agent" or "human"`},
	"ref":        {func(s string) bool { return strings.HasPrefix(s, "refs/") }, `it is a full name such as "refs/heads/main", and branch is the short one`},
}

// environment is built on first use, because most policies have no condition.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.ParserRecursionLimit(maxConditionNesting),
		cel.RegexProgramSizeLimit(maxRegexpSize),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateHomogeneousAggregateLiterals()),
	}
	for name, variable := range variables {
		options = append(options, cel.Variable(name, variable.kind))
	}
	return cel.NewEnv(options...)
})

func compile(source string) (cel.Program, error) {
	if len(source) > maxConditionSize {
		return nil, fmt.Errorf("is longer than %d bytes; split the rule", maxConditionSize)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("cannot be checked: %w", err)
	}
	checked, issues := env.Compile(source)
	if problems := issues.Errors(); len(problems) > 0 {
		return nil, explain(problems[0])
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, errors.New("must be true or false for a push, as in lines_deleted > 2000")
	}
	if nestsCollections(checked.NativeRep()) {
		return nil, errors.New("may keep only strings, numbers and booleans in a list or map")
	}
	if err := checkComparisons(checked.NativeRep()); err != nil {
		return nil, err
	}
	program, err := env.Program(checked,
		cel.CostLimit(maxConditionCost),
		cel.InterruptCheckFrequency(100),
		cel.OptimizeRegex(interpreter.MatchesRegexOptimization),
	)
	if err != nil {
		return nil, fmt.Errorf("is not a valid condition: %s", yamlfile.Redact(err.Error()))
	}
	return program, nil
}

// nestsCollections closes a gap in the cost limit. Joining two lists costs almost nothing, so a
// list inside a list could be doubled, loop after loop, until one look at it never ends.
func nestsCollections(checked *ast.AST) bool {
	var members []ast.Expr
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		members = append(members, e.AsList().Elements()...)
		for _, entry := range e.AsMap().Entries() {
			members = append(members, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	}))
	scalars := []*cel.Type{cel.StringType, cel.IntType, cel.UintType, cel.DoubleType, cel.BoolType}
	return slices.ContainsFunc(members, func(member ast.Expr) bool {
		return !slices.ContainsFunc(scalars, func(scalar *cel.Type) bool { return scalar.IsExactType(checked.GetType(member.ID())) })
	})
}

// checkComparisons refuses a value that a variable never has, since the rule would silently never fire, or always.
func checkComparisons(checked *ast.AST) (err error) {
	compare := func(variable, other ast.Expr) {
		valid, limited := ranges[variable.AsIdent()]
		if value, ok := other.AsLiteral().(types.String); limited && ok && !valid.has(string(value)) {
			err = fmt.Errorf(`compares %s with "%s", which it never is; %s`, variable.AsIdent(), yamlfile.Redact(string(value)), valid.says)
		}
	}
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch args := e.AsCall().Args(); e.AsCall().FunctionName() {
		case operators.Equals, operators.NotEquals:
			compare(args[0], args[1])
			compare(args[1], args[0])
		case operators.In:
			for _, element := range args[1].AsList().Elements() {
				compare(args[0], element)
			}
			for _, entry := range args[1].AsMap().Entries() {
				compare(args[0], entry.AsMapEntry().Key())
			}
		}
	}))
	return err
}

func explain(problem *cel.Error) error {
	if rest, ok := strings.CutPrefix(problem.Message, "undeclared reference to '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		known := slices.Sorted(maps.Keys(variables))
		return fmt.Errorf(`uses the unknown name "%s"; %s`, yamlfile.Redact(name), yamlfile.Suggest(strings.ToLower(name), known))
	}
	switch {
	case strings.Contains(problem.Message, "recursion"):
		return fmt.Errorf("is nested more than %d deep", maxConditionNesting)
	case strings.HasPrefix(problem.Message, "Syntax error"): // the rest of that message quotes the source
		return fmt.Errorf("is not valid CEL near character %d; the operators are !, &&, ||, ==, !=, < and >", problem.Location.Column()+1)
	}
	return fmt.Errorf("is not a valid condition: %s", yamlfile.Redact(problem.Message))
}

func evaluate(ctx context.Context, program cel.Program, f Facts) (bool, error) {
	result, _, err := program.ContextEval(ctx, activation{&f})
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err != nil {
		// CEL's messages can repeat a path or a branch name, which may hold a secret.
		return false, errors.New(yamlfile.Redact(err.Error()))
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, errors.New("its result is neither true nor false")
	}
	return holds, nil
}

// activation shows the facts to CEL.
type activation struct{ facts *Facts }

func (a activation) ResolveName(name string) (any, bool) {
	variable, ok := variables[name]
	if !ok {
		return nil, false
	}
	return variable.of(a.facts), true
}

func (activation) Parent() cel.Activation { return nil }
