package badtags

type Misspelt struct {
	ID int    `wt:"pk,presist,atuo"`
	A  string `wt:"uniqe"`
	B  string `wt:"index,backend=artic"`
	C  string `wt:"index,backend=rocksdb,colour"`
	D  string `wt:"index=D+Emial"`
	E  string `wt:"primary"`

	Email string
}

type Separators struct {
	ID int    `wt:"pk,unique"`
	A  string `wt:"unique;fold"`
	B  string `wt:"index=B+"`
	C  string `wt:"-,index"`
	D  string `wt: "index"`
	E  string `WT:"index"`
	F  string `wt:"index" wt:"unique"`
	G  string `json:"g",wt:"index"`
	H  string `doc:"not a wt: key"`
}

type Values struct {
	ID int    `wt:"pk,persist=maybe,version=0,table=,name=a-b,omitzero"`
	A  string `wt:"unique,fold=true,omitzero,omitzero"`
	B  int    `wt:"unique,auto,table=T,version=2"`
	C  int    `wt:"was="`
	D  int    `wt:"was=A"`
	E  int    `wt:"was=Old"`
	F  int    `wt:"was=Old"`
	G  int    `wt:"was=X;was=Y,index"`
	_  int    `wt:"index;was=Z"`
}

type NoKey struct {
	Name string `wt:"unique"`
}

type TwoKeys struct {
	A int `wt:"pk"`
	B int `wt:"pk"`
}

type Generic[T any] struct {
	ID T `wt:"pk"`
}

type Nested struct {
	ID    int `wt:"pk"`
	Inner struct {
		Name string `wt:"index"`
	}
}

func local() any {
	type Local struct {
		ID int `wt:"pk"`
	}
	return Local{}
}

type Quotes struct {
	ID int    `wt:"pk" json:"id"`
	A  string `wt"unique"`
	B  string `json:"b wt:"unique"`
	C  string `wt:"unique",fold`
	D  string `wt:"index" "unique"`
	E  string `doc:"net wt" json:"e"`
}
