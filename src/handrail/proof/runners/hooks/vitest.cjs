// A Vitest reporter that writes each test's result.
const { finish, nameOf } = require("./session.cjs");

const STATUS = { pass: "passed", fail: "failed" };

module.exports = class {
  // Vitest 3 and later call this one.
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  // Vitest 3 and earlier call this one.
  onFinished(files = []) {
    if (this.written) return;
    this.written = true;
    const cases = files.flatMap((file) => casesOf(file, file.filepath, []));
    finish(process.env.HANDRAIL_SESSION, cases);
  }
};

function casesOf(task, file, titles) {
  const name = nameOf(file, titles);
  const errors = task.result?.errors ?? [];
  const output = errors.map((error) => `${error.stack ?? error.message}\n${error.diff ?? ""}`);
  if (!task.tasks) {
    return [{ name, status: STATUS[task.result?.state] ?? "skipped", output: output.join("\n") }];
  }
  const cases = task.tasks.flatMap((inner) => casesOf(inner, file, [...titles, inner.name]));
  if (errors.length) cases.push({ name, status: "unloaded", output: output.join("\n") });
  return cases;
}
