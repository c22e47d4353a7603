package anystruct

import (
	"strings"
	"testing"
	"time"
)

func TestTimeKeepsItsZoneOverTheChangeToSummerTime(t *testing.T) {
	winter := time.Date(2026, 3, 28, 9, 0, 0, 0, zone(t, "Europe/Berlin"))
	doc := newDoc(1)
	doc.At, doc.Value = winter, winter
	acrossReopens(t, func(db *DB) { must(t, errorOf(db.Doc.Insert(doc))) }, func(db *DB) {
		got, _ := db.Doc.ByAt().Eq(winter.UTC()).First()
		for _, at := range []time.Time{got.At, got.Value.(time.Time)} {
			wantEqual(t, at.AddDate(0, 0, 1).String(), "2026-03-29 09:00:00 +0200 CEST")
		}
	})
}

func TestZonesSurviveExportAndImport(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	for want, at := range map[string]time.Time{
		`"2026-07-01T09:00:00+02:00[Europe/Berlin]"`: time.Date(2026, 7, 1, 9, 0, 0, 0, berlin),
		`"2026-01-01T09:00:00+00:00[Europe/London]"`: time.Date(2026, 1, 1, 9, 0, 0, 0, zone(t, "Europe/London")),
		`"offset":3208,"zone":"Europe/Berlin"}`:      time.Date(1800, 1, 1, 0, 0, 0, 0, berlin),
		`"2026-01-01T09:00:00-01:23"`:                time.Date(2026, 1, 1, 9, 0, 0, 0, time.FixedZone("", -83*60)),
	} {
		doc := newDoc(1)
		doc.At = at
		if line := exported(t, doc); !strings.Contains(line, want) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
	doc, err := imported(t, `{"ID":1,"Owner":"ann","At":"2026-07-01T07:00:00Z[Europe/Berlin]"}`)
	must(t, err)
	wantEqual(t, doc.At.String(), "2026-07-01 09:00:00 +0200 CEST")
	wantError(t, errorOf(imported(t, `{"ID":1,"Owner":"ann","At":"2026-07-01T07:00:00+02:00[Europe/Berlim]"}`)), nil, "Europe/Berlim")
}

func TestLocationIsStoredByItsName(t *testing.T) {
	db := NewDB()
	for _, location := range []*time.Location{nil, time.UTC, time.Local, zone(t, "America/New_York"), time.FixedZone("", 0), time.FixedZone("CET", 3600)} {
		doc := newDoc(1)
		doc.Zone = location
		must(t, errorOf(db.Doc.Upsert(doc)))
		exported(t, doc)
		got, _ := db.Doc.Get(1)
		if location == nil || location == time.UTC || location == time.Local {
			wantEqual(t, got.Zone == location, true)
			continue
		}
		summer := time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)
		wantEqual(t, got.Zone.String()+summer.In(got.Zone).String(), location.String()+summer.In(location).String())
	}
	wantError(t, errorOf(imported(t, `{"ID":1,"Owner":"ann","Zone":"Mars/Olympus"}`)), nil, "field Zone")
}
