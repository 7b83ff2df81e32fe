// Makes Mocha write each test's result. It adds no reporter, since Mocha takes only one.
const { readFileSync } = require("fs");
const { resolve } = require("path");
const { begin, finish, matters, nameOf, tick, titles } = require("./session.cjs");

module.exports = (Mocha) => {
  const { loadFilesAsync, run } = Mocha.prototype;

  Mocha.prototype.loadFilesAsync = function () {
    if (process.env.HANDRAIL_TESTS) this.files = this.files.filter(isNeeded);
    return loadFilesAsync.apply(this, arguments);
  };

  Mocha.prototype.run = function () {
    if (!process.env.HANDRAIL_TESTS) return run.apply(this, arguments);
    const session = begin("mocha");
    this.files = this.files.filter(isNeeded);
    if (titles && !this.options.grep) this.options.grep = new RegExp(titles);
    this.options.bail = false; // or a known failure would hide all that come after it
    neverBail(this.suite);
    return listen(run.apply(this, arguments), session);
  };
};

// A file with no test, or with a hook at its top level, may set things up for the others.
function isNeeded(file) {
  if (matters(resolve(file))) return true;
  const text = readFileSync(file, "utf8");
  return !/\b(describe|it|suite|test)\s*\(/.test(text) || /^(before|after)(Each)?\(/m.test(text);
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function listen(runner, session) {
  const cases = new Map(); // a test may pass, and then fail on a late error
  const report = {};
  const note = (status) => (test, error) => {
    const path = test.titlePath();
    const isHook = test.type === "hook";
    const name = nameOf(test.file ?? test.parent?.file ?? ".", isHook ? path.slice(0, -1) : path);
    const output = error ? String(error.stack ?? error.message) : "";
    cases.set(test, { name, status: isHook ? "unloaded" : status, output });
    if (isHook) report.incomplete = `a hook of ${name} fails, so Mocha left out tests`;
    tick();
  };
  runner.on("pass", note("passed")).on("fail", note("failed")).on("pending", note("skipped"));
  return runner.once("end", () => {
    if (runner._abort) report.incomplete = "Mocha stopped at an uncaught error";
    finish(session, { ...report, cases: [...cases.values()] });
  });
}
