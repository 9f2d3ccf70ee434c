package command

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Source is where on a command line a parameter is given.
type Source int

// The sources, by the tags arg, flag, rest and stdin.
const (
	Positional Source = iota
	Flag
	Rest
	Stdin
)

// Param describes one field of an operation's input.
type Param struct {
	Name        string // "REPO" for a positional word, "state" for --state
	Key         string // in JSON
	Type        reflect.Type
	Source      Source
	Placeholder string // stands for a flag's value in help
	Help        string
	Required    bool
	Default     string
	Enum        []string
	Words, File bool
	Large       bool // its File goes as standard input, and the operation masks any key in it
	Secret      bool // its value may be a credential
	Positive    bool // a number whose 0 means that it was left out

	index []int
}

var (
	stringsType = reflect.TypeFor[[]string]()
	// optionalType is text for which being empty differs from being left out.
	optionalType = reflect.TypeFor[*string]()
	durationType = reflect.TypeFor[Duration]()
)

func paramsOf(input reflect.Type) ([]Param, error) {
	if input.Kind() != reflect.Struct {
		return nil, errors.New("the input is not a struct")
	}
	var params []Param
	for _, field := range reflect.VisibleFields(input) {
		if field.Anonymous && field.Type.Kind() == reflect.Struct || !field.IsExported() && !field.Anonymous {
			continue
		}
		p, err := paramOf(field)
		for _, earlier := range params {
			if err == nil {
				err = p.clash(earlier)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		params = append(params, p)
	}
	return params, nil
}

func paramOf(field reflect.StructField) (Param, error) {
	tag := field.Tag.Get
	key, _, _ := strings.Cut(tag("json"), ",")
	p := Param{
		Key: key, Type: field.Type, Help: tag("help"), Default: tag("default"), Positive: tag("positive") == "true", index: field.Index,
		Required: tag("required") == "true", Words: tag("words") == "true", File: tag("file") == "true", Large: tag("large") == "true", Secret: tag("secret") == "true",
	}
	if tag("enum") != "" {
		p.Enum = strings.Split(tag("enum"), ",")
	}
	isText := p.Type.Kind() == reflect.String || p.Type == stringsType || p.Type == optionalType
	switch {
	case tag("arg") != "":
		p.Source, p.Name, p.Required = Positional, tag("arg"), tag("optional") != "true" && p.Default == ""
	case tag("flag") != "":
		p.Source, p.Name = Flag, tag("flag")
		p.Placeholder = cmp.Or(tag("value"), strings.ToUpper(p.Name))
	case tag("rest") != "" && p.Type == stringsType:
		p.Source, p.Name = Rest, tag("rest")
	case tag("stdin") == "true" && p.Type.Kind() == reflect.String:
		p.Source, p.Name = Stdin, "standard input"
	default:
		return p, errors.New("needs an arg or flag tag, a rest tag on a []string, or a stdin tag on a string")
	}
	switch {
	case p.Key == "" || p.Key == "-":
		return p, errors.New("needs a json tag")
	case !isText && !p.isSwitch() && p.Type.Kind() != reflect.Int && p.Type != durationType:
		return p, fmt.Errorf("cannot be a %v", p.Type)
	case !isText && (p.Words || p.File || p.Enum != nil):
		return p, errors.New("only text takes the words, file and enum tags")
	case p.Source == Flag && (p.Name == "help" || p.Name == "json"):
		return p, errors.New("every command already has this flag")
	case p.Default != "" && p.isSwitch():
		return p, errors.New("a switch is off by default")
	case p.Default != "":
		return p, p.set(reflect.New(p.Type).Elem(), p.Default)
	}
	return p, nil
}

// clash says why p cannot follow an earlier parameter.
func (p Param) clash(earlier Param) error {
	switch {
	case p.Key == earlier.Key, p.Source == earlier.Source && (p.Name == earlier.Name || p.Source == Rest):
		return fmt.Errorf("repeats %s", earlier.label())
	case p.Source == Positional && earlier.Source == Positional && (earlier.isList() || p.Required && !earlier.Required):
		return fmt.Errorf("cannot be told from %s", earlier.label())
	}
	return nil
}

func (p Param) isSwitch() bool { return p.Type.Kind() == reflect.Bool }
func (p Param) isList() bool   { return p.Type == stringsType }

// label names the parameter in a message.
func (p Param) label() string {
	if p.Source == Flag {
		return "--" + p.Name
	}
	return p.Name
}

// set stores one typed word in field. No error repeats the word, which may be a secret.
func (p Param) set(field reflect.Value, word string) error {
	word, err := p.choose(word)
	if err != nil {
		return err
	}
	switch {
	case p.Type == durationType:
		d, err := ParseDuration(word)
		if err != nil {
			return fault.New(fault.Usage, "%s: %v", p.label(), err)
		}
		field.SetInt(int64(d))
	case p.isList():
		field.Set(reflect.Append(field, reflect.ValueOf(word)))
	case p.Type == optionalType:
		field.Set(reflect.ValueOf(&word))
	case p.isSwitch():
		on, err := strconv.ParseBool(strings.ToLower(word))
		if err != nil {
			return fault.New(fault.Usage, "%s must be true or false", p.label())
		}
		field.SetBool(on)
	case p.Type.Kind() == reflect.Int:
		n, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || n < p.least() {
			return p.badNumber()
		}
		field.SetInt(int64(n))
	default:
		field.SetString(word)
	}
	return nil
}

// least refuses a typed 0 where it would silently turn into the default or count as missing.
func (p Param) least() int {
	if p.Required || p.Positive || p.Default != "" && p.Default != "0" {
		return 1
	}
	return 0
}

func (p Param) badNumber() error {
	if p.Type == durationType {
		return fault.New(fault.Usage, "%s: %v", p.label(), errDuration)
	}
	return fault.New(fault.Usage, "%s must be a whole number, %d or more", p.label(), p.least())
}

// choose returns the enum's own spelling of word.
func (p Param) choose(word string) (string, error) {
	if p.Enum == nil {
		return word, nil
	}
	i := slices.IndexFunc(p.Enum, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(word)) })
	if i < 0 {
		return "", fault.New(fault.Usage, "%s must be one of %s", p.label(), strings.Join(p.Enum, ", "))
	}
	return p.Enum[i], nil
}

// settle gives field its default and checks it, whichever transport filled it.
func (p Param) settle(field reflect.Value) error {
	var words []string
	switch {
	case field.IsZero() || p.isList() && field.Len() == 0:
		if p.Default != "" {
			return p.set(field, p.Default)
		}
		if p.Required {
			return fault.New(fault.Usage, "%s is missing or empty", p.label())
		}
		return nil
	case field.CanInt() && field.Int() < 0:
		return p.badNumber()
	case p.isList():
		words = field.Interface().([]string)
	case field.Kind() == reflect.String:
		words = []string{field.String()}
	case p.Type == optionalType:
		words = []string{field.Elem().String()}
	default:
		return nil
	}
	if err := refusePrivateKey(words...); err != nil && !p.Large {
		return err
	}
	field.SetZero()
	for _, word := range words {
		if err := p.set(field, word); err != nil {
			return err
		}
	}
	return nil
}
