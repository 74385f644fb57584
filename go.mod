module apigenie

go 1.27.0

require (
	github.com/HdrHistogram/hdrhistogram-go v1.4.0
	github.com/IBM/sarama v1.63.0
	github.com/andybalholm/brotli v1.3.0
	github.com/antchfx/xmlquery v1.6.0
	github.com/antchfx/xpath v1.4.1
	github.com/aws/aws-sdk-go-v2 v1.52.0
	github.com/aws/aws-sdk-go-v2/config v1.34.7
	github.com/aws/aws-sdk-go-v2/credentials v1.22.7
	github.com/aws/aws-sdk-go-v2/service/sts v1.57.7
	github.com/aws/smithy-go v1.34.0
	github.com/bmatcuk/doublestar/v4 v4.10.9
	github.com/bufbuild/protocompile v0.14.1
	github.com/coder/websocket v1.8.17
	github.com/dlclark/regexp2/v2 v2.21.0
	github.com/dop251/goja v0.0.0-20261203221755-2444fb574d84
	github.com/eclipse/paho.golang v0.24.0
	github.com/eclipse/paho.mqtt.golang v1.5.2
	github.com/goccy/go-yaml v1.19.2
	github.com/gofrs/flock v0.13.2
	github.com/hbollon/go-edlib v1.8.0
	github.com/icholy/digest v1.2.0
	github.com/klauspost/compress v1.21.1
	github.com/magiconair/properties v1.19.0
	github.com/ohler55/ojg v1.28.10
	github.com/pavlo-v-chernykh/keystore-go/v4 v4.6.1
	github.com/rcrowley/go-metrics v0.0.0-20250401214520-65e299d6c5c9
	github.com/rogpeppe/go-internal v1.16.0
	github.com/santhosh-tekuri/jsonschema/v5 v5.3.1
	github.com/sourcegraph/jsonrpc2 v0.2.5
	github.com/spf13/cobra v1.10.2
	github.com/spf13/pflag v1.1.0
	github.com/tidwall/jsonc v0.3.4
	github.com/twmb/avro v1.12.0
	github.com/twmb/franz-go v1.22.5
	github.com/twmb/franz-go/pkg/kadm v1.20.1
	github.com/twmb/franz-go/pkg/kfake v0.0.0-20260918054303-01f206a7e32c
	github.com/twmb/franz-go/pkg/kmsg v1.15.3
	github.com/twmb/franz-go/pkg/sr v1.9.0
	github.com/xdg-go/scram v1.4.1
	github.com/youmark/pkcs8 v0.0.0-20240726163527-a2c0da244d78
	golang.org/x/net v0.65.0
	golang.org/x/oauth2 v0.38.0
	golang.org/x/term v0.49.0
	golang.org/x/text v0.45.0
	google.golang.org/protobuf v1.36.12
	software.sslmate.com/src/go-pkcs12 v0.8.0
)

require (
	github.com/aws/aws-sdk-go-v2/feature/ec2/imds v1.20.22 // indirect
	github.com/aws/aws-sdk-go-v2/internal/configsources v1.5.25 // indirect
	github.com/aws/aws-sdk-go-v2/internal/endpoints/v2 v2.8.25 // indirect
	github.com/aws/aws-sdk-go-v2/internal/v4a v1.5.24 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/accept-encoding v1.13.35 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/presigned-url v1.14.24 // indirect
	github.com/aws/aws-sdk-go-v2/service/signin v1.16.8 // indirect
	github.com/aws/aws-sdk-go-v2/service/sso v1.41.7 // indirect
	github.com/aws/aws-sdk-go-v2/service/ssooidc v1.46.7 // indirect
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/eapache/go-resiliency v1.7.0 // indirect
	github.com/go-sourcemap/sourcemap v2.1.4+incompatible // indirect
	github.com/golang/groupcache v0.0.0-20241129210726-2c02b8208cf8 // indirect
	github.com/google/pprof v0.0.0-20261213200306-ca7c90aa472b // indirect
	github.com/hashicorp/go-uuid v1.0.4 // indirect
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/jcmturner/aescts/v2 v2.0.0 // indirect
	github.com/jcmturner/dnsutils/v2 v2.0.0 // indirect
	github.com/jcmturner/gofork v1.7.6 // indirect
	github.com/jcmturner/gokrb5/v8 v8.4.4 // indirect
	github.com/jcmturner/rpc/v2 v2.0.3 // indirect
	github.com/pierrec/lz4/v4 v4.2.1 // indirect
	github.com/xdg-go/stringprep v1.0.5 // indirect
	golang.org/x/crypto v0.62.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)

ignore ./editors/vscode/node_modules
