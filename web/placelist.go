package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/templates"
)

func listPlaces(v *visit) error {
	in := api.PlaceList{InRepo: v.inRepo(), State: v.query("state"), Match: v.filter("q"), Owner: v.filter("owner"),
		Reviewer: v.filter("reviewer"), Target: v.filter("target"), Page: v.page()}
	if in.State == "" || in.State == "open" { // only those have checks
		in.Checks = v.query("checks")
	}
	return showList(v, api.PlaceListOp, in,
		view{page: "places", title: "Places", tab: "places"})
}

// Limits of the map.
const (
	mapDepth            = 300 // commits of the trunk
	mapConflictsTimeout = 2 * time.Second
	maxConflicts        = 10 // for each Place
)

// The map's measures. Heights are pixels, and match .map li; widths are percentages, so that it fits any screen.
const (
	laneHeight           = 56
	oldestX, tipX, headX = 9, 70, 84
	maxNamedPoints       = 4
)

// placeMap draws the trunk from left to right, and below it a lane for each open Place.
type placeMap struct {
	BasePoints []basePoint // the trunk's tip, and each commit that a Place starts from; newest first
	Lanes      []lane
	Arcs       []conflictArc
	Unchecked  bool // time ran out before every conflict was known
	Pager      pager
}

type basePoint struct {
	X      int
	Index  int        // in the trunk's log, which goes by date and so says nothing of how far behind it is
	Commit api.Commit // zero for all that is older than mapDepth
}

type lane struct {
	api.Place
	From      basePoint
	Y         int
	Conflicts []api.Conflict
}

// Lag says how far behind its protected branch the Place is.
func (l lane) Lag() string {
	if l.Behind == nil || *l.Behind == 0 {
		return "up to date"
	}
	return templates.Count(*l.Behind, "commit") + " behind"
}

// MoreConflicts reports whether the list of conflicts may be cut.
func (l lane) MoreConflicts() bool { return len(l.Conflicts) == maxConflicts }

// Length and Rise lead from the lane's corner to its head, and up to the trunk.
func (l lane) Length() int { return headX - l.From.X }
func (l lane) Rise() int   { return laneHeight/2 - l.Y }

// conflictArc joins the heads of two lanes that conflict, or of a lane and the trunk.
type conflictArc struct{ Top, Bottom, Bend int }

func (m placeMap) Height() int { return (len(m.Lanes) + 1) * laneHeight }
func (m placeMap) Named() bool { return len(m.BasePoints) <= maxNamedPoints }
func (placeMap) TrunkY() int   { return laneHeight / 2 }
func (placeMap) HeadX() int    { return headX }

func showMap(v *visit) error {
	places, err := list(v, api.PlaceListOp, api.PlaceList{InRepo: v.inRepo(), Behind: true, Page: v.page()})
	var trunk []api.Commit
	if err == nil && len(places.Items) > 0 && v.repo.Head != "" {
		trunk, err = call(v, api.CodeLogOp, api.CodeLog{CodeAt: api.CodeAt{InRepo: v.inRepo()}, Limit: mapDepth})
	}
	if err != nil {
		return err
	}
	m := layOutMap(trunk, places.Items)
	m.Pager = places.Pager
	ctx, cancel := context.WithTimeout(v.ctx(), mapConflictsTimeout)
	defer cancel()
	for i := 0; i < len(m.Lanes) && ctx.Err() == nil; i++ {
		in := api.PlaceConflicts{InPlace: api.InPlace{InRepo: v.inRepo(), Place: m.Lanes[i].ID}, Page: api.Page{Limit: maxConflicts}}
		m.Lanes[i].Conflicts, err = session.Call(ctx, v.session, api.PlaceConflictsOp, in)
		m.Unchecked = m.Unchecked || err != nil || ctx.Err() != nil
	}
	m.addConflictArcs()
	return v.render(view{page: "map", title: "Map of Places", tab: "places", data: m})
}

// layOutMap puts the lanes that start latest on top, so that no two cross.
func layOutMap(trunk []api.Commit, places []api.Place) (m placeMap) {
	index := map[string]int{}
	for i, commit := range trunk {
		index[commit.ID] = i
	}
	distances := []int{0}
	for _, p := range places {
		distance, known := index[p.Base]
		if !known {
			distance = len(trunk)
		}
		m.Lanes, distances = append(m.Lanes, lane{Place: p, From: basePoint{Index: distance}}), append(distances, distance)
	}
	slices.Sort(distances)
	distances = slices.Compact(distances)
	for i, distance := range distances {
		s := basePoint{X: tipX - i*(tipX-oldestX)/max(len(distances)-1, 2), Index: distance}
		if distance < len(trunk) {
			s.Commit = trunk[distance]
		}
		m.BasePoints = append(m.BasePoints, s)
	}
	slices.SortStableFunc(m.Lanes, func(a, b lane) int { return cmp.Compare(a.From.Index, b.From.Index) })
	for i := range m.Lanes {
		at, _ := slices.BinarySearch(distances, m.Lanes[i].From.Index)
		m.Lanes[i].From, m.Lanes[i].Y = m.BasePoints[at], (i+1)*laneHeight+m.TrunkY()
	}
	return m
}

func (m *placeMap) addConflictArcs() {
	for _, l := range m.Lanes {
		for _, conflict := range l.Conflicts {
			other := m.TrunkY()
			if i := slices.IndexFunc(m.Lanes, func(l lane) bool { return l.Name == conflict.Place }); i >= 0 {
				other = m.Lanes[i].Y
			} else if !conflict.Trunk {
				continue // on another page
			}
			c := conflictArc{Top: min(l.Y, other), Bottom: max(l.Y, other)}
			if c.Bend = min(18+4*(c.Bottom-c.Top)/laneHeight, 40); !slices.Contains(m.Arcs, c) {
				m.Arcs = append(m.Arcs, c)
			}
		}
	}
}
