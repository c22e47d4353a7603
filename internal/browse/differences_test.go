package browse

import (
	"fmt"
	"strings"
	"testing"
)

func TestDifferencesNameTheInnermostPaths(t *testing.T) {
	many := func(digit string) string {
		return `{"A":[` + strings.Repeat(digit+",", maxDifferences) + `9` + digit + `]}`
	}
	for _, c := range [][3]string{
		{`{"A":1,"B":{"x.y":[1,2]}}`, `{"A":1,"B":{"x.y":[1,3]}}`, `B["x.y"][1]:2>3`},
		{`{"A":18446744073709551615}`, `{"A":18446744073709551614}`, `A:18446744073709551615>18446744073709551614`},
		{`{"A":[1,2,3]}`, `{"A":[0,1,2,3]}`, `A[0]:>0`},
		{`{"A":[1,2,3]}`, `{"A":[1,3]}`, `A[1]:2>`},
		{`{"A":{"x":null},"B":null}`, `{"A":{"y":"<"},"B":[]}`, `A.x:null> A.y:>"<" B:null>[]`},
		{many("1"), many("2"), "A:" + many("1")[5:len(many("1"))-1] + ">" + many("2")[5:len(many("2"))-1]},
	} {
		var got []string
		for _, d := range Differences([]byte(c[0]), []byte(c[1])) {
			got = append(got, fmt.Sprintf("%s:%s>%s", d.Path, string(d.Old), string(d.New)))
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s to %s: got %q", c[0], c[1], got)
		}
	}
}
