package hugepage

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const pageSize = 2 << 20

var enabled = sync.OnceValue(func() bool {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled") // no file, no huge pages
	return wanted(string(mode), os.Getenv("GODEBUG"))
})

// wanted reports whether to give advice. Only the kernel's madvise mode needs any. In its always mode,
// withdrawing advice would take away huge pages that the heap had without it.
func wanted(kernelMode, godebug string) bool {
	disabled := false
	for setting := range strings.SplitSeq(godebug, ",") {
		value, ok := strings.CutPrefix(setting, "disablethp=")
		if n, err := strconv.Atoi(value); ok && err == nil {
			disabled = n != 0 // the last one counts, as in the Go runtime
		}
	}
	return !disabled && strings.Contains(kernelMode, "[madvise]")
}

// users counts the arrays that touch each advised page. The Go heap does not align arrays, so they
// share pages, and an array's cleanup may run after its memory has gone to a new one.
var users = struct {
	sync.Mutex
	byPage map[uintptr]int
}{byPage: map[uintptr]int{}}

// A span is a run of whole huge pages.
type span struct{ from, to uintptr }

func advise(array *byte, size uintptr) {
	if !enabled() {
		return
	}
	start := uintptr(unsafe.Pointer(array))
	pages := span{start &^ (pageSize - 1), (start + size + pageSize - 1) &^ (pageSize - 1)}
	users.Lock()
	for page := pages.from; page < pages.to; page += pageSize {
		users.byPage[page]++
	}
	users.Unlock()
	pages.madvise(unix.MADV_HUGEPAGE)
	// Advice reaches only memory that is first touched after it, and the heap mostly reuses memory. Linux
	// 6.1 and later replace those small pages on request; older kernels do so slowly, in the background.
	pages.madvise(unix.MADV_COLLAPSE)
	runtime.AddCleanup(array, withdraw, pages)
}

func withdraw(pages span) {
	users.Lock()
	defer users.Unlock()
	for page := pages.from; page < pages.to; page += pageSize {
		users.byPage[page]--
		if users.byPage[page] == 0 {
			delete(users.byPage, page)
			span{page, page + pageSize}.madvise(unix.MADV_NOHUGEPAGE)
		}
	}
}

// madvise changes no contents, and a refusal costs only speed.
func (s span) madvise(advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.from, s.to-s.from, advice)
}
