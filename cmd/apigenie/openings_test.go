package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/brokertest"
	"apigenie/kafka/kafkatest"
)

// openings has the script for a page whose first block needs more than apigenie run NAME.http. Each page's first
// block is in the folder, as NAME.http or NAME.sh.
var openings = map[string]string{
	"generate":  "sh -e generate.sh",
	"load":      "apigenie run --mock order-service.http load.http",
	"mocks":     "apigenie run --embedded --mock mocks.http kafka.http",
	"recording": "apigenie run staging.http && sh -e recording.sh",
}

// TestThePagesOpenWithWhatRuns gives each page a cluster and an example shop of its own.
func TestThePagesOpenWithWhatRuns(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no sh")
	}
	t.Parallel()
	shop, files, scripts := build(t, projectRoot+"/examples/shop/service"), exampleFiles(t), maps.Clone(openings)
	examples := slices.Collect(maps.Values(files)) // other tests run them
	for name, page := range manual(t) {
		name = strings.TrimSuffix(path.Base(name), ".md")
		if first := fence.FindStringSubmatch(page); first != nil {
			files[name+"."+first[1]] = first[2]
			if first[1] == "http" && !slices.Contains(examples, first[2]) {
				scripts[name] = cmp.Or(scripts[name], "apigenie run "+name+".http")
			}
		}
	}
	const broker = "KAFKA kafka://localhost:9092\n"
	files["order-service.http"] = "# @respond\n" + broker + "group: order-service\nsubscribe: orders.commands\ntopic: orders.events\n\n{\"accepted\": true}\n"
	files["staging.http"] = "KAFKA kafka://staging:9092\ntopic: orders\n\n{}\n"

	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			secure, ca := brokertest.ServerTLS(t)
			local := brokertest.Embedded(t, kafkatest.Options{Topics: []kafkatest.Topic{{Name: "orders.commands", Partitions: 1}}}).Addr()
			ours := strings.NewReplacer(
				"localhost:9092", local,
				"localhost:8080", startServer(t, shop, "-broker", local, "-listen", "127.0.0.1:0"),
				"staging:9092", brokertest.Embedded(t, kafkatest.Options{}).Addr(),
				"broker.example.com:9093", brokertest.Embedded(t, kafkatest.Options{TLS: secure, Users: []kafkatest.User{brokertest.Admin}}).Addr(),
			)
			dir, placed := t.TempDir(), map[string]string{
				"client.properties": fmt.Sprintf("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=%s\nsasl.password=%s\nssl.ca.location=%s\n",
					brokertest.Admin.Name, brokertest.Admin.Password, ca),
			}
			for file, text := range files {
				placed[file] = ours.Replace(text)
			}
			for _, address := range regexp.MustCompile(`://\S+`).FindAllString(placed[name+".http"]+placed[name+".sh"], -1) {
				if !strings.HasPrefix(address, "://127.0.0.1:") {
					t.Fatal("the test has no server to stand in for", address)
				}
			}
			writeFiles(t, dir, placed)
			command := exec.CommandContext(t.Context(), "sh", "-c", script)
			command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "SHOP_PASSWORD=ann-secret-1"}
			if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), ", 0 failed") {
				t.Errorf("%s: %v\n%s", script, err, out)
			}
		})
	}
}
