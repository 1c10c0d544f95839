package sops

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

func TestReplace(t *testing.T) {
	encrypted := strings.NewReplacer(
		"TEXT", "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]", "NUMBER", "ENC[AES256_GCM,data:eA==,type:int]",
	).Replace
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(encrypted(text))) }
	for name, test := range map[string]struct{ given, want string }{
		"data":       {"data: {a: 'TEXT'}\nsops: {}", "data: {a: " + encode("not-a-secret") + "}"},
		"stringData": {"stringData: {dbPort: 'TEXT', ship: 'TEXT'}\nsops: {}", "stringData: {dbPort: '8080', ship: not-a-secret}"},
		"any field":  {"spec: {list: ['NUMBER'], plain: x}\nsops: {}", "spec: {list: [1], plain: x}"},
		"a .env file": {
			"data: {URL: " + encode("TEXT") + ", sops_version: " + encode("3") + "}",
			"data: {URL: " + encode("https://made-up.example") + "}",
		},
		"a YAML file":   {"data: {v.yaml: " + encode("a: TEXT\nsops: {}") + "}", "data: {v.yaml: " + encode("a: not-a-secret\n") + "}"},
		"a binary file": {"data: {key: " + encode(`{"data": "TEXT", "sops": {}}`) + "}", "data: {key: " + encode("not-a-secret") + "}"},
		"not encrypted": {"stringData: {sops_a: b}", "stringData: {sops_a: b}"},
	} {
		const head = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
		docs, err := manifest.Parse(name, head+encrypted(test.given)+"\n"+head+test.want)
		if err != nil {
			t.Fatal(err)
		}
		replaced := Replace(docs[0].Unstructured)
		if diff := cmp.Diff(docs[1].Object, docs[0].Object); diff != "" || replaced != (test.given != test.want) {
			t.Errorf("%s: replaced is %v (-want +got):\n%s", name, replaced, diff)
		}
	}
}
