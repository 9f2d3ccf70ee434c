package triggers

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func added(saved string, d Draft) (string, error) {
	entry, t, err := d.encode()
	if err != nil {
		return "", err
	}
	edited, err := editFile([]byte(saved), func(file *document) error { return file.add(entry, t) })
	return string(edited), err
}

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	const entry = "  - name: new\n    on: [push]\n    as: bot\n    timeout: 1h0m0s\n    run: |\n      make\n"
	const old = "  # Builds it.\n  - {name: old, on: push, as: bot, run: make} # at once\n"
	draft := Draft{Name: "new", On: []string{"push"}, As: "bot", Run: "make", Timeout: time.Hour}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for saved, want := range map[string]string{
		"":                                   "triggers:\n" + entry,
		"# None yet.":                        "# None yet.\ntriggers:\n" + entry,
		"version: 1\n":                       "version: 1\ntriggers:\n" + entry,
		"triggers: [] # none\n":              "triggers: # none\n" + entry,
		"triggers:\n" + old:                  "triggers:\n" + old + entry,
		"\ufefftriggers:\n" + old:            "triggers:\n" + old + entry,
		"triggers:\n" + old + "version: 1\n": "triggers:\n" + old + entry + "version: 1\n",
		crlf("triggers:\n" + old):            crlf("triggers:\n" + old + entry),
	} {
		if got, err := added(saved, draft); got != want || err != nil {
			t.Errorf("%q became %q, not %q: %v", saved, got, want, err)
		}
	}
	left, err := editFile([]byte("triggers:\n"+entry+"      # of the script\n\n"+old), func(file *document) error { return file.remove("new") })
	if string(left) != "triggers:\n"+old || err != nil {
		t.Errorf("a removal left %q: %v", left, err)
	}
	for saved, cause := range map[string]string{
		"triggers: [{name: old, on: push, as: bot, run: make}]\n": "cannot edit",
		"triggers:\n" + entry:        "already a trigger",
		"triggers:\n  - name: old\n": "has mistakes",
	} {
		if _, err := added(saved, draft); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v", saved, err)
		}
	}
}

func TestAnyScriptIsWrittenAsItWasTyped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", "\n", "\n\n", " ", "  ", "#", ": ", "- ", "|", ">", "'", `"`, `\`, "$x", "*", "&a", "---", "{", "]", "é", "null", "as: root", "\t"}
	for range 500 {
		script := "x"
		for range random.IntN(12) {
			script = pieces[random.IntN(len(pieces))] + script + pieces[random.IntN(len(pieces))]
		}
		saved, err := added("", Draft{Name: "a", On: []string{"push"}, Branches: []string{"**", "1.10"}, As: "bot", Run: Script(script)})
		read, _ := parse([]byte(saved))
		if err != nil || read[0].As != "bot" || strings.Join(read[0].Branches, " ") != "** 1.10" || withoutBlanks(read[0].Run) != withoutBlanks(script) {
			t.Fatalf("%q was written as\n%s%v", script, saved, err)
		}
	}
}

// withoutBlanks empties the lines that hold only spaces, as the file's reader does.
func withoutBlanks(script string) string {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}
