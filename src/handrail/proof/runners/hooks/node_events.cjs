// Writes each result of node:test, in the process that runs a test file.
//
// It listens to the runner's own stream of events. A reporter would be simpler, but one in
// NODE_OPTIONS crashes a command that names its own.
const { Readable } = require("stream");
const { inspect } = require("util");
const { begin, finish, matters, nameOf, tick } = require("./session.cjs");

const file = process.argv[1] || ".";
const startedByRunner = Boolean(process.env.NODE_TEST_CONTEXT);
const cases = [];
const titles = [];
let session, source, crash;
let ended = false;

if (startedByRunner) {
  if (!matters(file)) process.exit(0);
  start();
}

const inherited = Object.getPrototypeOf(Readable.prototype);
Readable.prototype.emit = function emit(type, data) {
  if (typeof type === "string" && type.startsWith("test:") && data?.nesting !== undefined) {
    source ??= this; // any later stream is a run that a test started
    if (source === this) note(type, data);
  }
  return inherited.emit.apply(this, arguments);
};

function start() {
  session = begin("node:test");
  process.on("uncaughtExceptionMonitor", (error) => (crash = inspect(error)));
  process.on("beforeExit", () => (ended = true)); // which process.exit() leaves out
  process.on("exit", (code) => {
    const name = nameOf(file);
    if (!source && code) cases.push({ name, status: "unloaded", output: crash ?? "" });
    else if (!source && ended) cases.push({ name, status: "passed" }); // a plain script
    if (ended || cases.at(-1)?.status === "unloaded") finish(session, { cases });
  });
}

function note(type, data) {
  if (!session) start();
  if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
  if (type === "test:plan" && data.nesting === 0) ended = true;
  if (type !== "test:pass" && type !== "test:fail") return;
  tick();
  const name = nameOf(file, [...titles.slice(0, data.nesting), data.name]);
  const error = data.details?.error;
  const output = error ? inspect(error.cause ?? error) : "";
  if (data.details?.type === "suite") {
    if (error && error.failureType !== "subtestsFailed") {
      cases.push({ name, status: "unloaded", output });
    }
  } else if (data.skip !== undefined || data.todo !== undefined) {
    cases.push({ name, status: "skipped" });
  } else {
    cases.push({ name, status: type === "test:pass" ? "passed" : "failed", output });
  }
}
