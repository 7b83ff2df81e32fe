// Every Node process loads this first. It knows Jest and Vitest by the program's path.
const { isMainThread } = require("worker_threads");

if (process.env.HANDRAIL_TESTS && isMainThread) {
  const program = process.argv[1] || "";
  if (/\/(\.?bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(program)) {
    addReporter("jest", "--reporters");
  } else if (/\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/.test(program)) {
    addReporter("vitest", "--reporter");
  } else if (!process.execArgv.includes("--test")) {
    require("./node_events.cjs");
  }
}

function addReporter(runner, flag) {
  const { argv } = process;
  const has = (pattern) => argv.slice(2).some((word) => pattern.test(word));
  if (has(/^(--version|--help|--listTests|--showConfig|--clearCache|list|bench)$/)) return;
  const session = require("./session.cjs");
  process.env.HANDRAIL_SESSION = session.begin(runner);
  const added = has(/^--reporters?(=|$)/) ? [] : [`${flag}=default`];
  added.push(`${flag}=${require.resolve(`./${runner}.cjs`)}`);
  if (session.only.length && !has(/^(-t|--testNamePattern)(=|$)/)) {
    const titles = session.only.map((name) => name.split(/::| > /).pop());
    const escaped = titles.map((title) => title.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
    added.push(`--testNamePattern=(${escaped.join("|")})$`);
  }
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...added);
}
