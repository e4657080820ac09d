// The peer of the benchmark: controller-runtime's conversion handler, with typed versions of two kinds.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"reflect"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

const group = "batch.tutorial.kubebuilder.io"

func main() {
	port := flag.String("port", "9443", "the port on loopback")
	certDir := flag.String("cert-dir", "certs", "holds tls.crt and tls.key")
	printSchemas := flag.Bool("print-schemas", false, "print each version's schema and exit")
	flag.Parse()
	if *printSchemas {
		schemas := object{"v1": schemaOf(reflect.TypeFor[CronJobV1]()), "v2": schemaOf(reflect.TypeFor[CronJobV2]())}
		if err := json.NewEncoder(os.Stdout).Encode(schemas); err != nil {
			log.Fatal(err)
		}
		return
	}

	ctrllog.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v1", Kind: "CronJob"}, &CronJobV1{})
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v2", Kind: "CronJob"}, &CronJobV2{})
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v1", Kind: "TunedJob"}, &TunedJobV1{})
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v2", Kind: "TunedJob"}, &TunedJobV2{})
	http.Handle("/convert", conversion.NewWebhookHandler(scheme, conversion.NewRegistry()))
	cert, key := filepath.Join(*certDir, "tls.crt"), filepath.Join(*certDir, "tls.key")
	// HTTP/1.1 only, as the apiserver speaks it to a Service.
	server := http.Server{Addr: "127.0.0.1:" + *port, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	log.Fatal(server.ListenAndServeTLS(cert, key))
}
