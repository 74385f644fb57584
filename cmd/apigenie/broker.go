package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"apigenie/asyncapi"
	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/registry/registrytest"
	"apigenie/kafka"
	"apigenie/kafka/kafkatest"
	"apigenie/regions"
)

const maxBrokers = 100

type brokerFlags struct {
	serverTLSFlags
	port, registryPort             uint16
	brokers, memory                int
	host, advertise, dataDir       string
	topics, specs, settings, users []string
}

// serverTLSFlags are for a command that listens.
type serverTLSFlags struct{ serverCert, serverKey string }

func (f *serverTLSFlags) registerTLS(flags *pflag.FlagSet) {
	flags.StringVar(&f.serverCert, "tls-cert", "", "listen with TLS, and the certificate in this PEM, PKCS#12 or JKS `FILE`; its password is $"+regions.CertPasswordVariable)
	flags.StringVar(&f.serverKey, "tls-key", "", "the certificate's key, if it is in a PEM `FILE` of its own")
}

// serverTLS is nil without a certificate.
func (f *serverTLSFlags) serverTLS(p *process) (*tls.Config, error) {
	if f.serverCert == "" {
		if f.serverKey != "" {
			return nil, usage("--tls-key needs --tls-cert")
		}
		return nil, nil
	}
	password, _ := p.getenv(regions.CertPasswordVariable)
	p.secrets.Add(password)
	return auth.TLS{CertPath: f.serverCert, KeyPath: f.serverKey, StorePassword: password}.Apply(nil, p.read)
}

func kafkaURL(secure bool, addresses ...string) string {
	return map[bool]string{false: "kafka://", true: "kafkas://"}[secure] + strings.Join(addresses, ",")
}

func (p *process) brokerCommand() *cobra.Command {
	var f brokerFlags
	command := &cobra.Command{
		Use:     "broker [-- COMMAND...]",
		Short:   "Run a local Kafka cluster and schema registry, until interrupted or for as long as a command takes",
		Example: "  apigenie broker --topic orders:3\n  apigenie broker --spec asyncapi.yaml -- npm test",
		RunE: func(command *cobra.Command, argv []string) error {
			if len(argv) > 0 && command.ArgsLenAtDash() != 0 {
				return usage("a command to run goes after --")
			}
			// Only a broker at the usual port has its registry at the usual port, so that several can run at once.
			if len(argv) == 0 && !command.Flags().Changed("port") {
				if f.port = 9092; !command.Flags().Changed("registry-port") {
					f.registryPort = 8081
				}
			}
			return p.broker(command.Context(), &f, argv)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.Uint16Var(&f.port, "port", 0, "the first broker's port `N`; 0 for a free one (default 9092, or a free one for a command)")
	flags.Uint16Var(&f.registryPort, "registry-port", 0, "the registry's port `N` (default 8081, or a free one with --port or a command)")
	flags.IntVar(&f.brokers, "brokers", 1, "run `N` brokers, on consecutive ports")
	flags.StringVar(&f.host, "host", "127.0.0.1", "listen on this `ADDRESS`")
	flags.StringVar(&f.advertise, "advertise", "", "tell clients to connect to this `HOST[:PORT]`")
	flags.StringArrayVar(&f.topics, "topic", nil, "create a topic, as `NAME[:PARTITIONS[:REPLICAS]]` (repeatable)")
	flags.StringArrayVar(&f.specs, "spec", nil, "create the topics of the AsyncAPI document in `FILE` (repeatable)")
	flags.StringArrayVar(&f.settings, "set", nil, "a broker setting, as `NAME=VALUE` (repeatable)")
	flags.StringArrayVar(&f.users, "user", nil, "require a login, by PLAIN or SCRAM, and accept this `NAME:PASSWORD` (repeatable)")
	f.registerTLS(flags)
	flags.StringVar(&f.dataDir, "data-dir", "", "keep topics, records, commits and schemas in `DIR`, across restarts")
	flags.IntVar(&f.memory, "memory", 512, "without --data-dir, drop the oldest records when all take more than this many `MB`")
	command.MarkFlagsMutuallyExclusive("data-dir", "memory")
	return command
}

func (p *process) brokerOptions(f *brokerFlags) (o kafkatest.Options, err error) {
	o = kafkatest.Options{Brokers: f.brokers, Host: f.host, Port: int(f.port), Advertise: f.advertise, DataDir: f.dataDir, Config: map[string]string{}}
	switch {
	case f.brokers < 1 || f.brokers > maxBrokers:
		return o, usage("--brokers must be from 1 to %d", maxBrokers)
	case f.memory < 1 || f.memory > 1<<20:
		return o, usage("--memory must be from 1 to %d", 1<<20)
	case f.advertise == "" && net.ParseIP(f.host).IsUnspecified():
		return o, usage("no client can be told to connect to %s", f.host).WithHint("name this machine as clients know it, with --advertise")
	}
	for _, user := range f.users {
		name, password, _ := strings.Cut(user, ":")
		if name == "" || password == "" {
			return o, usage("--user takes NAME:PASSWORD")
		}
		o.Users = append(o.Users, kafkatest.User{Name: name, Password: password})
	}
	for _, setting := range f.settings {
		name, text, ok := strings.Cut(setting, "=")
		if o.Config[name] = text; !ok {
			return o, usage("--set takes NAME=VALUE, not %q", setting)
		}
	}
	if o.Topics, err = p.brokerTopics(f); err == nil {
		o.TLS, err = f.serverTLS(p)
	}
	return o, err
}

// brokerTopics lets a flag change what a document says of a topic.
func (p *process) brokerTopics(f *brokerFlags) ([]kafkatest.Topic, error) {
	contract, err := p.loadContract(f.specs)
	if err != nil {
		return nil, err
	}
	topics := withContractTopics(map[string]kafkatest.Topic{}, contract)
	for _, text := range f.topics {
		fields := strings.Split(text, ":")
		if err := kafka.CheckTopic(fields[0]); err != nil {
			return nil, err
		}
		at := slices.IndexFunc(topics, func(t kafkatest.Topic) bool { return t.Name == fields[0] })
		if at < 0 {
			at, topics = len(topics), append(topics, kafkatest.Topic{Name: fields[0]})
		}
		numbers := []*int{&topics[at].Partitions, &topics[at].Replicas}
		for i, field := range fields[1:] {
			n, err := strconv.Atoi(field)
			if err != nil || n < 1 || i >= len(numbers) {
				return nil, usage("--topic takes NAME[:PARTITIONS[:REPLICAS]], with numbers above 0, not %q", text)
			}
			*numbers[i] = n
		}
	}
	return topics, nil
}

// loadContract is nil without documents.
func (p *process) loadContract(paths []string) (*asyncapi.Contract, error) {
	project, err := p.newProject(projectFlags{})
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	if project.loadSpecs(paths); project.findings.HasErrors() {
		p.console(p.stderr).Findings(project.findings)
		return nil, exitUnusable
	}
	return asyncapi.NewContract(project.compiler.Specs...), nil
}

func (p *process) broker(ctx context.Context, f *brokerFlags, argv []string) error {
	options, err := p.brokerOptions(f)
	if err != nil {
		return err
	}
	schemas := registrytest.Config{Address: net.JoinHostPort(f.host, strconv.Itoa(int(f.registryPort)))}
	if f.dataDir != "" {
		schemas.Journal = filepath.Join(f.dataDir, "schemas.jsonl")
	} else {
		options.MemoryLimit, options.Dropped = int64(f.memory)<<20, p.warnOfDrops(f.memory)
		debug.SetMemoryLimit(options.MemoryLimit*2 + 64<<20)
	}
	ctx = interruptible(ctx)
	cluster, err := kafkatest.Start(options)
	if err != nil {
		return diag.From(err, "broker.failed")
	}
	defer cluster.Close()
	registry, err := registrytest.Start(schemas)
	if err != nil {
		finding := diag.From(err, "data.invalid")
		if finding.Code == "port.busy" {
			finding.WithHint("it is for the schema registry: choose another with --registry-port; 0 takes a free one")
		}
		return finding
	}
	defer registry.Close()

	servers := cluster.Advertised()
	host, _, _ := net.SplitHostPort(servers[0])
	url, registryURL := kafkaURL(options.TLS != nil, servers...), "http://"+net.JoinHostPort(host, registry.URL()[strings.LastIndexByte(registry.URL(), ':')+1:])
	p.console(p.forPeople(len(argv) > 0)).Note("ready: %s registry %s", url, registryURL)
	if len(argv) == 0 {
		<-ctx.Done()
		return exitInterrupted
	}
	return p.runAgainst(ctx, argv,
		"KAFKA_BOOTSTRAP_SERVERS="+strings.Join(servers, ","), "KAFKA_URL="+url, "SCHEMA_REGISTRY_URL="+registryURL, "APIGENIE_REGISTRY_URL="+registryURL)
}

// warnOfDrops tells of each topic once.
func (p *process) warnOfDrops(megabytes int) func(topic string) {
	var told sync.Map
	return func(topic string) {
		if _, again := told.LoadOrStore(topic, true); !again {
			p.warn(diag.Errorf("broker.full", "the records take over %d MB, so the oldest of %s are being dropped", megabytes, topic).
				WithHint("raise --memory, or keep them all with --data-dir"))
		}
	}
}

func (p *process) warn(finding *diag.Finding) {
	p.console(p.stderr).Findings(diag.List{finding.WithSeverity(diag.Warning)})
}

// runAgainst ends with the command's own exit code.
func (p *process) runAgainst(ctx context.Context, argv []string, variables ...string) error {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr, command.Env = p.stdin, p.stdout, p.stderr, append(os.Environ(), variables...)
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	err := command.Run()
	failure, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case ran:
		return cmp.Or(exit(max(failure.ExitCode(), 0)), exitFailed) // a signal leaves no code
	case err != nil:
		return diag.Errorf("command.failed", "cannot run %s: %v", argv[0], err)
	}
	return nil
}
