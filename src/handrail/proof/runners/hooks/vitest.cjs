// A Vitest reporter that writes each test's result.
const { files, finish, nameOf, tick } = require("./session.cjs");

module.exports = class {
  static narrowing() {
    return files;
  }

  onInit(vitest) {
    this.ignoresErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
  }

  onTestCaseResult() {
    tick();
  }

  // Vitest 3 and later call this one.
  onTestRunEnd(modules, errors) {
    const tasks = modules.map((module) => module.task);
    this.onFinished(tasks, errors);
  }

  // Vitest 3 and earlier call this one.
  onFinished(tasks = [], errors = []) {
    if (this.written) return;
    this.written = true;
    const report = { cases: tasks.flatMap((file) => casesOf(file, file, [])) };
    if (errors.length && !this.ignoresErrors) {
      report.exit_code = 1;
      report.incomplete = "Vitest also reports an unhandled error";
    }
    finish(process.env.HANDRAIL_SESSION, report);
  }
};

function casesOf(task, file, titles) {
  const errors = task.result?.errors ?? [];
  const own = {
    name: nameOf(file.filepath, titles),
    output: errors.map((error) => `${error.stack ?? error.message}\n${error.diff ?? ""}`).join("\n"),
    variant: file.projectName ?? "",
  };
  if (!task.tasks) return [{ ...own, status: statusOf(task) }];
  const cases = task.tasks.flatMap((inner) => casesOf(inner, file, [...titles, inner.name]));
  return errors.length ? [...cases, { ...own, status: "unloaded" }] : cases;
}

function statusOf(task) {
  if (task.result?.state === "fail") return "failed";
  return task.result?.state === "pass" && !task.fails ? "passed" : "skipped";
}
