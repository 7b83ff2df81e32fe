// A Jest reporter that writes each test's result.
const { finish, nameOf, tick, usersArgv } = require("./session.cjs");

module.exports = class {
  static narrowing(has) {
    if (has(/^--(test-?sequencer|shard|only-?failures)|^-f$/i)) return [];
    return [`--testSequencer=${require.resolve("./jest_files.cjs")}`];
  }

  projects = new Map(); // by a file's result

  // Jest has read its flags by now. Tests that run in its own process would read ours too.
  constructor() {
    process.argv = usersArgv;
  }

  onTestCaseResult() {
    tick();
  }

  onTestResult(test, file) {
    this.projects.set(file, test.context.config);
  }

  onRunComplete(_contexts, run) {
    // Jest runs first what failed last time, so twins are put in the order of their settings.
    const key = (file) => JSON.stringify({ ...this.projects.get(file), id: null, name: null });
    const keyed = run.testResults.map((file) => [key(file), file]);
    const files = keyed.sort(([a], [b]) => (a > b) - (a < b)).map(([, file]) => file);
    finish(process.env.HANDRAIL_SESSION, { cases: files.flatMap(casesOf) });
  }
};

function casesOf(file) {
  const variant = file.displayName?.name ?? "";
  const cases = file.testResults.map((test) => ({
    name: nameOf(file.testFilePath, [...test.ancestorTitles, test.title]),
    status: statusOf(test),
    output: test.failureMessages.join("\n"),
    variant,
  }));
  if (file.testExecError) {
    const output = file.failureMessage || "";
    cases.push({ name: nameOf(file.testFilePath), status: "unloaded", output, variant });
  }
  return cases;
}

function statusOf(test) {
  if (test.status === "failed") return "failed";
  return test.status === "passed" && !test.failing ? "passed" : "skipped";
}
