package drift

import "testing"

func marksOf(sums ...uint64) (marks []Mark) {
	for i, sum := range sums {
		marks = append(marks, Mark{Index: uint64(i + 1), Sum: sum})
	}
	return marks
}

func TestTwoNodesThatDriftInTurnStopNoSoundOne(t *testing.T) {
	sound := marksOf(1, 2, 3)
	voters := []Report{{"leader", marksOf(1, 20, 30)}, {"second", marksOf(1, 2, 300)}, {"sound", sound}}
	if v := Judge(sound, voters, "leader"); v.Finding != Undecided || v.Settled != 2 {
		t.Errorf("the sound node concludes %+v", v)
	}
	if v := Judge(voters[0].Marks, voters, "leader"); v.Finding != Outvoted || v.Index != 2 {
		t.Errorf("the leader concludes %+v", v)
	}
}

func TestMarksThatAgreeCostNoMemory(t *testing.T) {
	marks := marksOf(make([]uint64, 1000)...)
	voters := []Report{{"a", marks}, {"b", marks}, {"c", marks}}
	if n := testing.AllocsPerRun(1, func() { Judge(marks, voters, "a") }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
