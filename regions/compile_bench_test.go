package regions

import (
	"fmt"
	"strings"
	"testing"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/parser"
)

const (
	benchedExchange = `### Order %d
# @expect 1
# @property correlationId {{$uuid}}
KAFKA kafka://{{host}}
topic: shop.orders
subscribe: shop.confirmations
key: cust-%[1]d

{
  "sku": "A-%[1]d",
  "quantity": 2
}

?? body $[0].accepted == true

`
	benchedRequests = `###
# @name make%d
POST https://{{host}}/orders?page=%[1]d
Content-Type: application/json
Authorization: Bearer {{token}}

{
  "id": "{{$uuid}}",
  "lines": [{"sku": "A-%[1]d", "quantity": {{quantity}}}]
}

?? status == 201

### Read it back
# @ref make%[1]d
# @timeout 2s
GET https://{{host}}/orders/{{make%[1]d.id}}
Accept: application/json

?? body lines[0].sku == A-%[1]d

`
	benchedVariables = "@host = localhost:9092\n@token = s3cr3t-value\n@quantity = 2\n"
)

// BenchmarkCheck sets all that check and an editor do with 5,000 lines beside a bare parse of them.
func BenchmarkCheck(b *testing.B) {
	const spec = "# @spec ../examples/shop/asyncapi.yaml\n"
	for _, input := range []struct{ name, head, region string }{
		{"contract", benchedVariables + spec, benchedExchange},
		{"kafka", benchedVariables, benchedExchange},
		{"http", benchedVariables, benchedRequests},
		{"mistakes", "@hots = localhost:9092\n" + spec, benchedExchange},
	} {
		text := []byte(input.head)
		for i := range 5000 / strings.Count(input.region, "\n") {
			text = fmt.Appendf(text, input.region, i)
		}
		source := func() *diag.Source {
			source, _ := diag.NewSource("long.http", text)
			return source
		}
		b.Run(input.name+"/parse", func(b *testing.B) {
			for b.Loop() {
				parser.Parse(source())
			}
		})
		b.Run(input.name+"/check", func(b *testing.B) {
			for last := (&Compiler{}); b.Loop(); {
				compiler := &Compiler{Read: diag.ReadFile, Secrets: &secret.Set{}}
				compiler.Borrow(last)
				plan := compiler.Compile(source(), nil)
				if last = compiler; (len(plan.Findings)+len(plan.Sound().Lint(compiler.Secrets)) > 0) != (input.name == "mistakes") {
					b.Fatal(plan.Findings)
				}
			}
		})
	}
}
