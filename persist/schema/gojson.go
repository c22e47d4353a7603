package schema

// GoJSON says how encoding/json treats a type, where its kind and its fields' tags do not. Only an import
// reads it, so a change to it, or to a field's Tag, rewrites no row and makes no new release.
type GoJSON struct {
	Name string `json:"name,omitempty"` // of a type that has a form of its own
	// Writes is JSON or Text if such a marshaler writes the type.
	Writes Kind `json:"writes,omitempty"`
	// Through names the embedded field from which that marshaler is promoted, if it is.
	Through string `json:"through,omitempty"`
	// Unstored has the members that are written for a struct's fields that are not stored.
	Unstored []string `json:"unstored,omitempty"`
}

// forgetGoJSON removes what a type and its fields say about encoding/json.
func (t *Type) forgetGoJSON() {
	t.Go = nil
	for i := range t.Fields {
		t.Fields[i].Tag = ""
	}
}
