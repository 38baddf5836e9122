// Apicheck prints the incompatible changes between the exported Go names of two versions of a module.
//
//	apicheck OLD_DIR NEW_DIR
//
// The rules are apidiff's. Its own command compares package by package, and so calls it a change when a
// type moves to another package and leaves an alias behind. Apicheck gives it each module as one package.
package main

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// exportedPrefix starts each public name in a merged package: apidiff compares only capitalized names.
const exportedPrefix = "Exported·"

// mergeNoise matches what merging adds to a message: that prefix, and two packages before a method's type.
var mergeNoise = regexp.MustCompile(`^[\w/]+\.(\(\*)?merged\.|merged\.|` + exportedPrefix)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apicheck OLD_DIR NEW_DIR")
	}
	before, err := loadMerged(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	after, err := loadMerged(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			fmt.Println(mergeNoise.ReplaceAllString(change.Message, "$1"))
		}
	}
}

// loadMerged returns one package with the declarations of every library package of the module in dir.
func loadMerged(dir string) (*types.Package, error) {
	pkgs, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", dir, err)
	}
	if len(pkgs) == 0 || packages.PrintErrors(pkgs) > 0 {
		return nil, errors.New(dir + " is not a module that compiles")
	}
	merged := types.NewPackage("merged", "merged")
	for _, pkg := range pkgs {
		if pkg.Name == "main" {
			continue
		}
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			merged.Scope().Insert(moveTo(merged, mergedName(pkg.PkgPath, name), scope.Lookup(name)))
		}
	}
	return merged, nil
}

// mergedName is unexported unless a user can write the name. Apidiff lets an unexported type be
// renamed, and still compares its fields and methods if an exported name leads to it.
func mergedName(pkgPath, name string) string {
	qualified := pkgPath + "." + name
	if token.IsExported(name) && !slices.Contains(strings.Split(pkgPath, "/"), "internal") {
		return exportedPrefix + qualified
	}
	return qualified
}

// moveTo returns the declaration as a member of pkg, under a new name.
func moveTo(pkg *types.Package, name string, obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Const:
		return types.NewConst(obj.Pos(), pkg, name, obj.Type(), obj.Val())
	case *types.Var:
		return types.NewVar(obj.Pos(), pkg, name, obj.Type())
	case *types.Func:
		return types.NewFunc(obj.Pos(), pkg, name, obj.Signature())
	case *types.TypeName:
		// Every use of the type points to obj, so it is overwritten in place.
		*obj = *types.NewTypeName(obj.Pos(), pkg, name, obj.Type())
		return obj
	default:
		panic(fmt.Sprintf("a package declares %v", obj))
	}
}
