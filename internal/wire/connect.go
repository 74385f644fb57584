package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strings"

	"apigenie/internal/diag"
)

// ConnectError names the reason that a TCP or TLS connection could not be made.
func ConnectError(address string, err error) *diag.Finding {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return diag.Errorf("connect.dns", "cannot find the host %s: %s", dns.Name, dns.Err).WithHint("check the host's name")
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return diag.Errorf("connect.tls", "the TLS certificate of %s cannot be trusted: %v", address, unverified.Err).
			WithHint("pass its authority's certificate with --ca-cert or a KAFKA or MQTT region's truststore header, or skip the check with --insecure")
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) || os.IsTimeout(err):
		return diag.Errorf("connect.timeout", "%s did not answer in time", address).WithHint("check the address and any firewall, or raise --connect-timeout")
	case IsTLSAlert(err):
		return diag.Errorf("connect.tls", "%s refused the TLS handshake: %v", address, err).
			WithHint("if it wants a client certificate, pass one with --client-cert, or in a KAFKA or MQTT region with the keystore header")
	case strings.Contains(err.Error(), "refused"): // Windows has its own errno for it
		return diag.Errorf("connect.refused", "connection refused by %s", address).WithHint("is the server running, and on that port?")
	default:
		return diag.Errorf("connect.failed", "cannot connect to %s: %v", address, err)
	}
}

// IsTLSAlert reports whether the peer ended a TLS handshake with a reason.
func IsTLSAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}
