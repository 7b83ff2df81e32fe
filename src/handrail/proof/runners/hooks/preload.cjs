// Every Node process loads this first. It knows a runner by its program, or by a module it loads.
const { existsSync } = require("fs");
const Module = require("module");
const { join } = require("path");
const { isMainThread } = require("worker_threads");

const { argv, env } = process;
const has = (pattern) => argv.slice(2).some((word) => pattern.test(word));
const add = (...words) =>
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...words);

if (env.HANDRAIL_TESTS && isMainThread) {
  keepShim();
  const program = argv[1] || "";
  if (/\/(\.?bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(program)) {
    instruct("jest", "--reporters", /^(--bail|-b)(=|$)/);
  } else if (/\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/.test(program)) {
    instruct("vitest", "--reporter", /^--bail(=|$)/);
  } else if (/\/\.?bin\/turbo$/.test(program)) {
    if (has(/^(run|test\b.*)$/) && !has(/^(--continue|prune$|watch$)/)) add("--continue");
  } else if (!process.execArgv.includes("--test")) {
    require("./node_events.cjs");
    watchModules();
  }
}

// Our shim left PATH to start this process. If this is npm, its script will need the shim again.
function keepShim() {
  const shim = join(__dirname, "../bin/node");
  const entries = (env.PATH ?? "").split(":");
  if (existsSync(shim) && !entries.includes(shim)) env.PATH = [shim, ...entries].join(":");
}

function instruct(runner, reporterFlag, bailFlag) {
  if (has(/^(--version|--help|--listTests|--showConfig|--clearCache|list|bench)$/)) return;
  const session = require("./session.cjs");
  for (let at; (at = argv.findIndex((word) => bailFlag.test(word))) > 0; ) {
    argv.splice(at, /^\d+$/.test(argv[at + 1]) ? 2 : 1);
  }
  add("--bail=0"); // or a known failure would hide all that come after it
  if (existsSync(join(__dirname, "no-reporter"))) return;

  const hook = require.resolve(`./${runner}.cjs`);
  env.HANDRAIL_SESSION = session.begin(runner);
  if (!has(/^--reporters?(=|$)/)) add(`${reporterFlag}=default`);
  add(`${reporterFlag}=${hook}`);
  if (!session.files.length) return;
  add(...require(hook).narrowing(has));
  if (!has(/^--pass-?with-?no-?tests/i)) add("--passWithNoTests"); // they may be another's
  if (session.titles && !has(/^(-t|--test-?name-?pattern)(=|$)/i)) {
    add(`--testNamePattern=${session.titles}`);
  }
}

function watchModules() {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    const runner = /\/(?:(mocha)\/lib\/mocha\.c?js|(tape)\/lib\/results\.js)$/.exec(file);
    if (runner && file.includes("/node_modules/")) {
      require(`./${runner[1] ?? runner[2]}.cjs`)(this.exports);
    }
    return loaded;
  };
}
