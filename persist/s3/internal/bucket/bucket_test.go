package bucket

import (
	"context"
	"testing"
	"time"
)

// Signing an address sends nothing.
func TestRequestsGoToTheHostThatWasNamed(t *testing.T) {
	for _, test := range []struct {
		endpoint    string
		virtualHost bool
		want        string
	}{
		{"s3.eu-west-1.amazonaws.com", false, "orders.s3.eu-west-1.amazonaws.com/a"},
		{"s3.amazonaws.com", false, "orders.s3.eu-west-1.amazonaws.com/a"},
		{"s3.dualstack.eu-west-1.amazonaws.com", false, "orders.s3.dualstack.eu-west-1.amazonaws.com/a"},
		{"objects.example", false, "objects.example/orders/a"},
		{"objects.example", true, "orders.objects.example/a"},
	} {
		b, err := New(Options{
			Endpoint: test.endpoint, Region: "eu-west-1", Name: "orders", VirtualHost: test.virtualHost, Timeout: time.Minute,
			Keys: func(context.Context) (Keys, error) { return Keys{AccessKey: "access", SecretKey: "secret"}, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		address, err := b.client.PresignedGetObject(t.Context(), "orders", "a", time.Minute, nil)
		if err != nil || address.Host+address.Path != test.want {
			t.Errorf("%s gives %v, %v; want %s", test.endpoint, address, err, test.want)
		}
		b.Close()
	}
}
