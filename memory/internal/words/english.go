package words

import (
	"cmp"
	"strings"
	"sync"
)

// common words are indexed, so that phrases and keywords can be found, but a question is not ranked by them.
var common = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		a an the this that these those some any each both such other own same
		i me my myself we us our ours you your yours he him his she her hers it its itself they them their theirs
		what which who whom whose when where why how
		am is are was were be been being have has had having do does did doing
		will would shall should can could might must
		and but or nor if so than then because as while until
		of at by for with about into through during to from in on
		there here very too just also not no
		s t d m ll re ve don doesn didn isn aren wasn weren`) {
		set[word] = true
	}
	return set
})

// generic holds the terms that any task may have, and that do not say what it is about.
var generic = sync.OnceValue(func() map[string]int {
	return new(Reader).Count(`add fix update change make use remove support implement improve allow write create please
		new bug issue task code file feat feature chore need want get set only all more up out now`)
})

// irregular holds the forms that no stemmer's rules reach. A question asks "did she buy", and its answer says "bought".
var irregular = sync.OnceValue(func() map[string]string {
	plain := map[string]string{}
	for group := range strings.FieldsSeq(`
		become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
		child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten
		fall:fell,fallen feel:felt fight:fought find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
		get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held
		index:indices keep:kept know:knew,known lead:led learn:learnt lose:lost make:made man:men mean:meant meet:met
		pay:paid ride:rode run:ran say:said see:saw,seen sell:sold send:sent shoot:shot show:shown sing:sang,sung
		sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam take:took,taken
		teach:taught tell:told think:thought throw:threw,thrown understand:understood wake:woke wear:wore,worn
		win:won woman:women write:wrote,written`) {
		word, forms, _ := strings.Cut(group, ":")
		for form := range strings.SplitSeq(forms, ",") {
			plain[form] = word
		}
	}
	return plain
})

func regular(word string) string { return cmp.Or(irregular()[word], word) }
