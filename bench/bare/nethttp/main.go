// Command nethttp is the least that requests in turn cost on net/http: URL COUNT. It parses, checks and prints nothing.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"runtime"
	"strconv"
)

func main() {
	runtime.GOMAXPROCS(1) // as apigenie run does, since it is faster
	count, err := strconv.Atoi(os.Args[2])
	for i := 0; i < count && err == nil; i++ {
		err = get(os.Args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
