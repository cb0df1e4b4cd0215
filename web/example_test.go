package web_test

import (
	"crypto/rand"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/web"
)

func ExampleHandler() {
	p, err := profile.Load("../testdata/released/1")
	if err != nil {
		log.Fatal(err)
	}
	r, err := analyze.Analyze(p, analyze.Options{})
	if err != nil {
		log.Fatal(err)
	}
	secret := rand.Text()
	handler, err := web.Handler(r, web.Site{Secret: secret})
	if err != nil {
		log.Fatal(err)
	}
	// A server would call http.ListenAndServe("localhost:8080", handler).
	for _, path := range []string{"/" + secret + "/", "/"} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest("GET", "http://localhost"+path, nil))
		fmt.Println(reply.Code, reply.Header().Get("Content-Type"))
	}
	// Output:
	// 200 text/html; charset=utf-8
	// 404 text/plain; charset=utf-8
}
