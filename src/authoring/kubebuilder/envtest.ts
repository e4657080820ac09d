/**
 * The Go file that starts crdshift for envtest. It attaches on a port of its own, since the scaffold's webhook suites
 * give envtest's port to the manager. `configPath` is relative to the project's root.
 */
export function printEnvtestHelper(crds: readonly string[], configPath: string): string {
  return `// Package crdshift starts the conversion webhook for envtest, which would otherwise convert nothing.
package crdshift

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var crds = []string{${crds.map((name) => JSON.stringify(name)).join(', ')}}

// Start runs crdshift, from the project's bin folder or else from PATH, and returns once it converts and guards the CRDs.
// Call it after testEnv.Start(), and before a manager starts:
//
//	Expect(crdshift.Start(ctx, testEnv)).To(Succeed())
//
// Cancel ctx before testEnv.Stop(), as the scaffold does. The apiserver would wait for crdshift's watches.
func Start(ctx context.Context, env *envtest.Environment) error {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(file), "..", "..")
	program, err := exec.LookPath(filepath.Join(root, "bin", "crdshift"))
	if err != nil {
		program = "crdshift"
	}
	port, metricsPort, err := freePorts()
	if err != nil {
		return err
	}
	url := "https://127.0.0.1:" + port + "/convert"
	if err := pointCRDsAt(ctx, env, url); err != nil {
		return err
	}
	// envtest deletes this folder when it stops.
	kubeconfig := filepath.Join(env.WebhookInstallOptions.LocalServingCertDir, "crdshift.kubeconfig")
	if err := os.WriteFile(kubeconfig, env.KubeConfig, 0o600); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, program, "serve", "--attach", "--log-level=warn", "--kubeconfig="+kubeconfig,
		"--config="+filepath.Join(root, ${JSON.stringify(configPath)}),
		"--host=127.0.0.1", "--port="+port, "--metrics-port="+metricsPort, "--url="+url)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	for deadline := time.After(time.Minute); !isReady(metricsPort); {
		select {
		case <-exited:
			return fmt.Errorf("crdshift ended with %v: its output says why", cmd.ProcessState)
		case <-deadline:
			return errors.New("crdshift was not ready after a minute: its output says why")
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// pointCRDsAt replaces what envtest has set: no conversion or, if the Go types still convert, the manager's.
func pointCRDsAt(ctx context.Context, env *envtest.Environment, url string) error {
	c, err := client.New(env.Config, client.Options{})
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, \`{"spec": {"conversion": {
		"strategy": "Webhook",
		"webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": %q, "service": null, "caBundle": null}}
	}}}\`, url))
	for _, name := range crds {
		crd := &unstructured.Unstructured{}
		crd.SetAPIVersion("apiextensions.k8s.io/v1")
		crd.SetKind("CustomResourceDefinition")
		crd.SetName(name)
		if err := c.Patch(ctx, crd, patch); err != nil {
			return err
		}
	}
	return nil
}

func freePorts() (string, string, error) {
	var ports [2]string
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", "", err
		}
		defer func() { _ = listener.Close() }()
		_, ports[i], _ = net.SplitHostPort(listener.Addr().String())
	}
	return ports[0], ports[1], nil
}

func isReady(metricsPort string) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://127.0.0.1:" + metricsPort + "/readyz")
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}
`;
}
