package hugepage

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"
)

func TestWanted(t *testing.T) {
	const madvise = "always [madvise] never\n"
	for _, c := range []struct {
		mode, godebug string
		want          bool
	}{
		{madvise, "", true},
		{madvise, "disablethp=1", false},
		{madvise, "gctrace=1,disablethp=1,madvdontneed=0", false},
		{madvise, "disablethp=1,disablethp=0", true},
		{madvise, "nodisablethp=1", true},
		{"[always] madvise never\n", "", false},
		{"", "", false},
	} {
		if got := wanted(c.mode, c.godebug); got != c.want {
			t.Errorf("wanted(%q, %q) = %v", c.mode, c.godebug, got)
		}
	}
}

// advised asks the kernel whether the memory at an address has the advice.
func advised(t *testing.T, address uintptr) bool {
	t.Helper()
	text, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	inside := false
	for line := range strings.Lines(string(text)) {
		var from, to uintptr
		if n, _ := fmt.Sscanf(line, "%x-%x", &from, &to); n == 2 {
			inside = from <= address && address < to
		} else if inside && strings.HasPrefix(line, "VmFlags:") {
			return strings.Contains(line, " hg")
		}
	}
	t.Fatalf("no mapping holds %#x", address)
	return false
}

func middle(words []uint64) uintptr { return uintptr(unsafe.Pointer(&words[len(words)/2])) }

func TestAdviceLastsAsLongAsTheMemory(t *testing.T) {
	if !enabled() {
		t.Skip("this system gets no advice")
	}
	kept, dropped := Words[uint64](1<<20), Words[uint64](1<<20)
	address := middle(dropped)
	if !advised(t, address) {
		t.Fatal("a large array has no advice")
	}
	runtime.KeepAlive(dropped)
	for tries := 0; advised(t, address); tries++ {
		if tries == 3000 {
			t.Fatal("the advice outlives its array")
		}
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	// The arrays are neighbours, so one of these pages is likely to have been shared.
	for _, end := range []*uint64{&kept[0], &kept[len(kept)-1]} {
		if !advised(t, uintptr(unsafe.Pointer(end))) {
			t.Error("an array lost its advice with its neighbour")
		}
	}
	runtime.KeepAlive(kept)
}
