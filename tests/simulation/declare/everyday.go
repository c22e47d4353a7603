package declare

// everyday is a program such as people write. The cover has none: its tables have either a great many options or no
// index, and so would miss the engine's short paths for plain rows and keys.
var everyday = []Design{
	{
		{Persist | Revision | History, "int", 0},
		{Unique | Fold, "text", 0},
		{NonUnique, "int+float", 0},
		{NonUnique | OnSlice, "[]int", 0},
	},
	{
		{Persist | Auto | Revision, "int", 0},
		{NonUnique | Cascade | OnPointer, "*int", 0},
		{NonUnique | Ref, "int", 1},
		{Unique, "int", 0},
		{NonUnique | Expire, "time", 0},
		{NonUnique, "text+int", 0},
	},
	{
		{Persist | Revision | History, "int+int", 0},
		{NonUnique | Ref | OnSlice, "[]int", 1},
		{NonUnique, "text", 0},
	},
	{
		{Volatile | Revision, "text", 0},
		{NonUnique, "int", 0},
		{Unique | OnSlice, "[]text", 0},
	},
	{
		{Persist | Revision | History, "text", 0},
		{NonUnique | Cascade, "int", 0},
		{NonUnique | Ref, "int", 1},
		{NonUnique | ExpireAfter, "time", 0},
	},
}
