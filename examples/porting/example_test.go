package porting

import (
	"fmt"
	"log"
	"net/netip"
)

func Example_goMemdb() {
	db := NewDB()
	err := db.Update(func(tx *DBTx) error {
		_, err := tx.Job.Insert(Job{Namespace: "prod", ID: "Web", Meta: map[string]string{"team": "a"}})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}

	job, ok := db.Job.Get(JobKey{Namespace: "prod", ID: "Web"})
	inProd := db.Job.ByNamespaceID().Eq("prod").Prefix("W").Collect()
	teamA := db.Job.ByMeta().Eq("team").Eq("a").Count()
	periodic := db.Job.ByIsPeriodic().Eq(true).Count()

	plan := db.Fork()
	defer plan.Rollback()
	stopped, err := plan.Job.ByMeta().Eq("team").Eq("a").Delete()

	fmt.Println(job.ID, ok, len(inProd), teamA, periodic, stopped, err, db.Job.Len())
	// Output: Web true 1 1 0 1 <nil> 1
}

func Example_statedb() {
	db := NewDB()
	start := db.Route.Revision()
	for _, prefix := range []string{"0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/16"} {
		if _, err := db.Route.Upsert(Route{Prefix: netip.MustParsePrefix(prefix)}); err != nil {
			log.Fatal(err)
		}
	}

	best, ok := db.Route.ByPrefix().Containing(netip.MustParseAddr("10.2.3.4")).First()
	private := db.Route.ByPrefix().Within(netip.MustParsePrefix("10.0.0.0/8")).Count()

	fmt.Println(best.Prefix, ok, private, db.Route.Revision()-start)
	// Output: 10.0.0.0/8 true 2 3
}

func Example_clientGo() {
	db := NewDB()
	fromInformer := &APIPod{"prod", "web-1", map[string]string{"app": "web"}, PodSpec{"n1", []Container{{"example.com/web"}}}}
	if _, err := db.Pod.Upsert(Pod{APIPod: *fromInformer}); err != nil {
		log.Fatal(err)
	}

	pod, ok := db.Pod.Get(PodKey{Namespace: "prod", Name: "web-1"})
	onNode := db.Pod.BySpecNodeName().Eq("n1").Collect()
	selected := db.Pod.ByLabels().Eq("app").In("web", "api").Collect()
	pulling := db.Pod.ByRegistries().Eq("example.com").Count()

	fmt.Println(pod.Name, ok, len(onNode), len(selected), pulling)
	// Output: web-1 true 1 1 1
}
