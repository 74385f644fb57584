package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/projectfile"
)

const projectTemplate = `# Settings for the request files in this folder and below, in the editor and in CI. A flag wins over its key.
version: %d

# The AsyncAPI documents that records are checked against.
%s

# The environment to use, from http-client.env.json or .env.NAME.
# env: local

# What plays the services when the broker is the embedded one: documents, or files of @respond regions.
%s

# For https:// and kafkas://.
# ca-cert: certs/ca.pem
# client-cert: certs/client.pem
# client-key: certs/client-key.pem
`

const (
	exampleName = "example.http"
	exampleText = `@broker = localhost:9092

### Stand in for a service that answers each greeting
# @respond
# @spec none
KAFKA kafka://{{broker}}
subscribe: example.greetings
topic: example.answers

{"greeted": "{{record.value.name}}"}

### A greeting is answered
# @expect 1
# @spec none
KAFKA kafka://{{broker}}
topic: example.greetings
subscribe: example.answers
key: {{$uuid}}

{"name": "Ada"}

?? body $[0].greeted == Ada
`
)

func (p *process) initCommand() *cobra.Command {
	var spec string
	command := &cobra.Command{
		Use:     "init [FOLDER]",
		Short:   "Write a project file and a first example",
		Example: "  apigenie init --spec api/asyncapi.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			return p.initialize(filepath.Join(append(dirs, ".")...), spec)
		},
	}
	command.Flags().StringVar(&spec, "spec", "", "the AsyncAPI document in `FILE` (default asyncapi.yaml, .yml or .json in the folder)")
	return command
}

func (p *process) initialize(dir, spec string) error {
	for _, name := range []string{"asyncapi.yaml", "asyncapi.yml", "asyncapi.json"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && spec == "" {
			spec = filepath.Join(dir, name)
		}
	}
	specLine, mockLine := "# spec: asyncapi.yaml", "# embedded-mock: asyncapi.yaml"
	if spec != "" {
		if _, err := asyncapi.Load(spec, p.read); err != nil {
			return err
		}
		relative, err := filepath.Rel(absolute(dir), absolute(spec))
		if err != nil {
			return err
		}
		quoted := strconv.Quote(filepath.ToSlash(relative))
		specLine, mockLine = "spec: "+quoted, "# embedded-mock: "+quoted
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return diag.From(err, "file.unwritable")
	}
	console, path, example := p.console(p.stdout), filepath.Join(dir, projectfile.Name), filepath.Join(dir, exampleName)
	if err := writeNew(path, fmt.Sprintf(projectTemplate, projectfile.Version, specLine, mockLine)); errors.Is(err, fs.ErrExist) {
		return diag.Errorf("file.exists", "%s is already there", path).WithHint("edit it, or remove it to start again")
	} else if err != nil {
		return diag.From(err, "file.unwritable")
	}
	console.Note("wrote %s", path)
	switch err := writeNew(example, exampleText); {
	case errors.Is(err, fs.ErrExist):
		console.Note("left %s as it is", example)
	case err != nil:
		return diag.From(err, "file.unwritable")
	default:
		console.Note("wrote %s; run it with: apigenie run --embedded %[1]s", example)
	}
	if spec != "" {
		console.Note("for a region for each message of the contract: apigenie generate --spec %s", spec)
	}
	return nil
}

// writeNew never replaces a file.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
