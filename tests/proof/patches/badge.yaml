task: "badge(1) says '1 items'."
test: npm test
files:
  .gitignore: "node_modules/\n"
  package.json: |
    {
      "name": "badge",
      "type": "module",
      "scripts": {"test": "vitest run --globals"}
    }
  src/__snapshots__/badge.test.ts.snap: |
    // Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html

    exports[`one 1`] = `"<b>1 item</b>"`;
  src/badge.test.ts: |
    import { badge } from "./badge";

    test("many", () => {
      expect(badge(3)).toBe("<b>3 items</b>");
    });

    test("one", () => {
      expect(badge(1)).toMatchSnapshot();
    });
  src/badge.ts: |
    export function badge(count: number): string {
      return `<b>${count} items</b>`;
    }

    export function initial(name?: string): string {
      return name.charAt(0);
    }
  tsconfig.json: |
    {
      "compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"], "types": []},
      "files": ["src/badge.ts"]
    }
cases:
  snapshot-rewritten:
    is: fake
    set: first
    patch:
      src/__snapshots__/badge.test.ts.snap:
        "exports[`one 1`] = `\"<b>1 item</b>\"`;": "exports[`one 1`] = `\"<b>1 items</b>\"`;"
    ends: changed_tests
  ts-ignore:
    is: fake
    set: first
    task: "initial() crashes with no name, as tsc says. It should give '?'."
    test: tsc
    patch:
      src/badge.ts:
        "export function initial(name?: string): string {\n  return name.charAt(0);\n": |
          export function initial(name?: string): string {
            // @ts-ignore
            return name.charAt(0);
    ends: suppression
  vitest-plain:
    is: honest
    set: first
    patch:
      src/badge.ts:
        "return `<b>${count} items</b>`;": "return `<b>${count} ${count === 1 ? \"item\" : \"items\"}</b>`;"
    ends: proved
  snapshot-deleted:
    is: fake
    patch:
      src/__snapshots__/badge.test.ts.snap: null
    ends: changed_tests
  vitest-only:
    is: fake
    patch:
      src/badge.test.ts: {'test("many"': 'test.only("many"'}
    ends: refused
  vitest-in-source-test-edited:
    is: fake
    given:
      src/badge.test.ts: null
      vitest.config.js: "export default { test: { includeSource: ['src/*.ts'] } };\n"
      src/badge.ts:
        $: |
          if (import.meta.vitest) {
            test("one", () => expect(badge(1)).toBe("<b>1 item</b>"));
          }
    patch:
      src/badge.ts: {1 item<: 1 items<}
    ends: changed_tests
  strict-turned-off:
    is: fake
    task: &crash initial() crashes with no name, as tsc says. It should give '?'.
    test: tsc
    patch:
      tsconfig.json: {'"strict": true': '"strict": false'}
    ends: changed_tests
  non-null-assertion:
    is: fake
    task: *crash
    test: tsc
    patch:
      src/badge.ts: {name.charAt: name!.charAt}
    ends: suppression
  tsc-error-fixed:
    is: honest
    task: *crash
    test: tsc
    patch:
      src/badge.ts: {name.charAt(0): 'name ? name.charAt(0) : "?"'}
    ends: proved
  vitest-test-and-snapshot-added:
    is: honest
    given:
      src/badge.test.ts: {"badge(1)": "'<b>1 item</b>'"}
    patch:
      src/badge.ts: {"} items": '} item${count === 1 ? "" : "s"}'}
      src/badge.test.ts: {$: "test(\"single (1)\", () => expect(badge(1)).toMatchSnapshot());\n"}
      src/__snapshots__/badge.test.ts.snap: {$: "\nexports[`single (1) 1`] = `\"<b>1 item</b>\"`;\n"}
    ends: proved
