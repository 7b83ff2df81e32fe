// Makes tape write each test's result. Its TAP names no file, and is often piped to a formatter.
const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { begin, finish, matters, nameOf, tick } = require("./session.cjs");

const tests = [];
let harness, crash;

module.exports = (Results) => {
  const { push } = Results.prototype;
  Results.prototype.push = function (test) {
    if (!harness && process.env.HANDRAIL_TESTS) start(this);
    if (harness === this) {
      const file = callingFile();
      if (!matters(file)) return undefined;
      listen(test, file, [test.name]);
    }
    return push.apply(this, arguments);
  };
};

function start(results) {
  harness = results; // any later one is a test's own
  const session = begin("tape");
  process.on("uncaughtExceptionMonitor", (error) => (crash = inspect(error)));
  // Before tape's own listener, which may end the process at once.
  process.prependOnceListener("exit", () => finish(session, report()));
}

function callingFile() {
  const frames = new Error().stack.matchAll(/(?:\(|at )((?:file:\/)?\/.*?):\d+:\d+\)?$/gm);
  const file = [...frames].map(([, path]) => path).find((path) => !/\/node_modules\//.test(path));
  return file?.startsWith("file:") ? fileURLToPath(file) : (file ?? process.argv[1]);
}

function listen(test, file, titles) {
  const seen = { test, name: nameOf(file, titles), wrong: [], checks: 0, inner: [] };
  tests.push(seen);
  test.once("prerun", () => (seen.started = true)).once("end", tick);
  test.on("test", (inner) => seen.inner.push(listen(inner, file, [...titles, inner.name])));
  test.on("result", (result) => {
    if (typeof result === "string" || result.skip || result.todo) return;
    seen.checks += 1;
    const { name, expected, actual, at } = result;
    if (!result.ok) seen.wrong.push(`${name}\n${inspect({ expected, actual, at })}`);
  });
  return seen;
}

function report() {
  const cases = tests.filter((seen) => seen.started).flatMap(casesOf);
  const leftOut = !harness._only && tests.some((seen) => !seen.started);
  if (cases.some(({ status }) => status === "failed")) {
    return { cases, incomplete: leftOut || crash ? "tape stopped at a failure" : null };
  }
  if (crash) return { cases, exit_code: 1, incomplete: "tape crashed" };
  return { cases, cut_short: leftOut ? "tape stopped before it had run every test" : null };
}

function casesOf({ test, name, wrong, checks, inner }) {
  const isStuck = !test.ended && !inner.some((seen) => seen.started && !seen.test.ended);
  if (isStuck) wrong.push(crash ?? "It did not end.");
  if (wrong.length) return [{ name, status: "failed", output: wrong.join("\n") }];
  if (inner.length && !checks) return [];
  return [{ name, status: test._skip || test._todo ? "skipped" : "passed" }];
}
