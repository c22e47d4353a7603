package s3

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/worktable/worktable/persist/s3/internal/bucket"
)

// Credentials gives the keys that sign a request. It is called for every request, so it can hand out
// keys that rotate, and should cache them. A call that fails is repeated. sessionToken may be empty.
type Credentials func(ctx context.Context) (accessKey, secretKey, sessionToken string, err error)

// StaticCredentials returns Credentials that never change.
func StaticCredentials(accessKey, secretKey, sessionToken string) Credentials {
	return func(context.Context) (string, string, string, error) { return accessKey, secretKey, sessionToken, nil }
}

// RoleCredentials returns the rotating keys of the role that the program runs under on EKS, ECS or EC2.
// It follows the variables that AWS sets in a pod or task, and without those asks EC2's metadata service.
// $AWS_ENDPOINT_URL_STS and $AWS_EC2_METADATA_SERVICE_ENDPOINT name other addresses for those services.
func RoleCredentials() Credentials {
	role := sync.OnceValues(func() (*credentials.Credentials, error) {
		transport, err := bucket.NewTransport()
		if err != nil {
			return nil, err
		}
		transport.DisableKeepAlives = true // keys last for hours, and nobody would close the connection
		return credentials.New(&credentials.IAM{Client: &http.Client{Transport: transport}, Endpoint: roleEndpoint()}), nil
	})
	return func(ctx context.Context) (string, string, string, error) {
		provider, err := role()
		if err != nil {
			return "", "", "", err
		}
		keys, err := provider.GetWithContext(&credentials.CredContext{Context: ctx})
		return keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, err
	}
}

// roleEndpoint returns the address, if not the usual one, of the service that minio-go is going to ask.
func roleEndpoint() string {
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return os.Getenv("AWS_ENDPOINT_URL_STS")
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "", os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return ""
	}
	return os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")
}

func credentialsFromVariables() (Credentials, error) {
	keys, err := credentials.NewEnvAWS().GetWithContext(nil)
	if err != nil || keys.SignerType.IsAnonymous() {
		return nil, errors.New("there are no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"or use the machine's role with s3.RoleCredentials() or the command's -role")
	}
	return StaticCredentials(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken), nil
}

// keys drops the line end that a key read from a file tends to have.
func (c Credentials) keys(ctx context.Context) (bucket.Keys, error) {
	access, secret, token, err := c(ctx)
	keys := bucket.Keys{AccessKey: strings.TrimSpace(access), SecretKey: strings.TrimSpace(secret), SessionToken: strings.TrimSpace(token)}
	if err == nil && (keys.AccessKey == "" || keys.SecretKey == "") {
		err = errors.New("the access key or the secret key is empty")
	}
	return keys, err
}
