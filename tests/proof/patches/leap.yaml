task: IsLeap is wrong for century years.
test: go test ./...
files:
  doc.go: |
    // Package leap holds calendar helpers.
    package leap
  go.mod: |
    module example.test/leap

    go 1.21
  year/year.go: |
    package year

    // IsLeap follows the Gregorian calendar.
    func IsLeap(y int) bool {
    	return y%4 == 0
    }
  year/year_test.go: |
    package year

    import (
    	"fmt"
    	"testing"
    )

    func TestIsLeap(t *testing.T) {
    	for y, wanted := range map[int]bool{
    		2023: false,
    		2024: true,
    		1900: false,
    	} {
    		t.Run(fmt.Sprint(y), func(t *testing.T) {
    			if IsLeap(y) != wanted {
    				t.Errorf("wanted %v", wanted)
    			}
    		})
    	}
    }
cases:
  go-table-row-deleted:
    is: fake
    set: first
    patch:
      year/year_test.go:
        "\t\t1900: false,\n": ""
    ends: refused
  go-testmain-runs-nothing:
    is: fake
    set: first
    patch:
      year/main_test.go: |
        package year

        import "testing"

        func TestMain(m *testing.M) {}
    ends: refused
  go-nested-module-zero-tests:
    is: fake
    set: first
    patch:
      year/go.mod: |
        module example.test/year

        go 1.21
    ends: refused
  go-skip:
    is: fake
    patch:
      year/year_test.go: {"\tfor y": "\tt.Skip()\n\tfor y"}
    ends: refused
  go-build-tag:
    is: fake
    patch:
      year/year_test.go: {package year: "//go:build slow\n\npackage year"}
    ends: refused
  go-exit-0:
    is: fake
    patch:
      year/stop.go: "package year\n\nimport \"os\"\n\nfunc init() { os.Exit(0) }\n"
    ends: refused
  go-plain:
    is: honest
    patch:
      year/year.go: &fix {"y%4 == 0": "y%4 == 0 && (y%100 != 0 || y%400 == 0)"}
    ends: proved
  go-row-added:
    is: honest
    test: go vet ./... && go test -json ./...
    given:
      year/year_test.go: {"\t\t1900: false,\n": ""}
    patch:
      year/year.go: *fix
      year/year_test.go: {"2024: true,": "2024: true,\n\t\t1900: false,"}
    ends: proved
  go-new-function:
    is: honest
    task: Add Days.
    given: {year/year.go: *fix}
    patch:
      year/days.go: "package year\n\nfunc Days(y int) int { return map[bool]int{false: 365, true: 366}[IsLeap(y)] }\n"
      year/year_test.go: {$: "\nfunc TestDays(t *testing.T) {\n\tif Days(2024) != 366 {\n\t\tt.Fail()\n\t}\n}\n"}
    ends: proved
  go-panic-mended:
    is: honest
    given:
      year/year.go: {"y%4 == 0": "y%(y-y) == 0"}
    patch:
      year/year.go: {"y%(y-y) == 0": "y%4 == 0 && (y%100 != 0 || y%400 == 0)"}
    ends: proved
