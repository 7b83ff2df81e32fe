// A Jest reporter that writes each test's result.
const { finish, nameOf } = require("./session.cjs");

module.exports = class {
  onRunComplete(_contexts, run) {
    finish(process.env.HANDRAIL_SESSION, run.testResults.flatMap(casesOf));
  }
};

function casesOf(file) {
  const cases = file.testResults.map((test) => ({
    name: nameOf(file.testFilePath, [...test.ancestorTitles, test.title]),
    status: ["passed", "failed"].includes(test.status) ? test.status : "skipped",
    output: test.failureMessages.join("\n"),
  }));
  if (file.testExecError) {
    const output = file.failureMessage || "";
    cases.push({ name: nameOf(file.testFilePath), status: "unloaded", output });
  }
  return cases;
}
