package badnames

var OrderReader int
