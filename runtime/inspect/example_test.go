package inspect_test

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/operated"
)

// requirePassword lets through only the requests that have a password. An empty one lets none through.
func requirePassword(password string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		if password == "" || subtle.ConstantTimeCompare([]byte(given), []byte(password)) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="tables"`)
			http.Error(w, "a password is needed", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func ExampleHandler() {
	db := operated.NewDB() // any generated database
	tables := inspect.Handler(db, inspect.Hide("User.Login.Secret"))

	mux := http.NewServeMux()
	mux.Handle("/debug/tables/", requirePassword("open sesame", http.StripPrefix("/debug/tables", tables)))

	for _, password := range []string{"guess", "open sesame"} {
		request, answer := httptest.NewRequest("GET", "/debug/tables/api/count?table=User", nil), httptest.NewRecorder()
		request.SetBasicAuth("operator", password)
		mux.ServeHTTP(answer, request)
		fmt.Print(answer.Code, " ", answer.Body)
	}
	// Output:
	// 401 a password is needed
	// 200 {"count":0}
}
