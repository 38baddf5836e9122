// These tests read the files whose own tools cannot be run here.
package deploy_test

import (
	"encoding/xml"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Podman refuses a short name unless the machine has an alias or a registry to search.
func TestContainerfileNamesItsImagesInFull(t *testing.T) {
	text, err := os.ReadFile("Containerfile")
	if err != nil {
		t.Fatal(err)
	}
	images := regexp.MustCompile(`(?m)^FROM (\S+)`).FindAllStringSubmatch(string(text), -1)
	if len(images) == 0 {
		t.Fatal("no FROM")
	}
	for _, image := range images {
		if registry, _, found := strings.Cut(image[1], "/"); !found || !strings.Contains(registry, ".") {
			t.Errorf("%s names no registry", image[1])
		}
	}
}

func TestLaunchdDoesNotThrottleTheWorker(t *testing.T) {
	text, err := os.ReadFile("launchd/evalctl-worker.plist")
	if err != nil {
		t.Fatal(err)
	}
	var plist struct {
		Dict struct {
			KeysAndValues []string `xml:",any"`
		} `xml:"dict"`
	}
	if err := xml.Unmarshal(text, &plist); err != nil {
		t.Fatal(err)
	}
	items := plist.Dict.KeysAndValues
	if i := slices.Index(items, "ProcessType"); i < 0 || items[i+1] != "Interactive" {
		t.Errorf("the ProcessType is not Interactive in %q", items)
	}
}
