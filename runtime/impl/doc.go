// Package impl is what generated code calls: it gives the runtime's tables their Go types.
// Programs use the generated methods and package runtime instead.
package impl

// GeneratedFor4ElseRunGoGenerate is named by every generated file. Its number rises whenever generated code
// and this package stop fitting each other, and then the compiler's complaint says what to do.
const GeneratedFor4ElseRunGoGenerate = true

// Version1 is what files from earlier generators name in that place. They use it as a constant, so they fail
// to compile with a message that shows this type.
var Version1 staleGeneratedCodeRunGoGenerate

type staleGeneratedCodeRunGoGenerate struct{}
