// What the JavaScript hooks share. runners/hooked.py gives the format.
const { appendFileSync, readFileSync } = require("fs"); // taken now, since tests may mock them
const { join, relative } = require("path");

const folder = join(__dirname, "..");
const checkout = join(folder, "..", "..");

exports.only = JSON.parse(readFileSync(join(folder, "only.json"), "utf8"));

exports.nameOf = (file, titles = []) =>
  relative(checkout, file) + (titles.length ? `::${titles.join(" > ")}` : "");

// Starts a session's file, and gives its path.
exports.begin = (runner) => {
  const path = join(folder, `${runner}.${Date.now()}-${process.pid}.jsonl`);
  appendFileSync(path, "");
  delete process.env.HANDRAIL_TESTS;
  return path;
};

exports.finish = (path, cases) => {
  appendFileSync(path, [...cases, 0].map((line) => `${JSON.stringify(line)}\n`).join(""));
};
