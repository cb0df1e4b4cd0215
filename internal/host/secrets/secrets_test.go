package secrets

import (
	"strings"
	"testing"
)

func TestHide(t *testing.T) {
	environ := []string{"API_TOKEN=tok-12345", "AWS_SECRET_ACCESS_KEY=tok-12345678", "SSH_AUTH_SOCK=/tmp/agent", "USE_AUTH=1", "PWD=somewhere", "ID=2020000000"}
	for command, want := range map[string]string{
		"./app|--token|tok-12345|tok-12345678":           "./app|--token|[hidden]|[hidden]",
		"./app|https://me:tok-12345@host":                "./app|https://me:[hidden]@host",
		"mpirun|-x|DB_PASSWORD=a b|-x|OMP_NUM_THREADS=2": "mpirun|-x|DB_PASSWORD=[hidden]|-x|OMP_NUM_THREADS=2",
		"mpiexec|-genv|LICENSE_KEY|abc|-genv|N|abc":      "mpiexec|-genv|LICENSE_KEY|[hidden]|-genv|N|abc",
		"srun|--export=ALL,HF_TOKEN=abc|./app":           "srun|--export=ALL,HF_TOKEN=[hidden]|./app",
		"sh|-c|cd x; MY_SECRET='a b' ./app 1":            "sh|-c|cd x; MY_SECRET=[hidden] ./app 1",
		"./app|--password=hunter2":                       "./app|--password=[hidden]",
		"./app|1|/tmp/agent/x|somewhere|2020000000":      "./app|1|/tmp/agent/x|somewhere|2020000000",
		"./app|key=3|pass=2|--tokens=9|AUTHOR=me":        "./app|key=3|pass=2|--tokens=9|AUTHOR=me",
	} {
		if got := strings.Join(Hide(strings.Split(command, "|"), environ), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
