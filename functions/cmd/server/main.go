// Command server runs the functions under the Functions Framework, as Cloud Run does.
//
// FUNCTION_TARGET picks Ingest, Merge, Backup or Watchdog, PORT defaults to 8080, and
// FRESHET_CONFIG names the configuration. `freshet dev` prints the variables that point it at a sandbox.
package main

import (
	"cmp"
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

	_ "github.com/freshet-data/freshet/functions"
)

func main() {
	host := "127.0.0.1" // The functions do not authenticate their callers; Cloud Run does.
	if os.Getenv("K_SERVICE") != "" {
		host = ""
	}
	log.Fatal(funcframework.StartHostPort(host, cmp.Or(os.Getenv("PORT"), "8080")))
}
