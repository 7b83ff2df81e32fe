// What the JavaScript hooks share. runners/hooked.py gives the format.
const { appendFileSync, readFileSync } = require("fs"); // taken now, since tests may mock them
const { join, relative } = require("path");

const folder = join(__dirname, "..");
const checkout = join(folder, "..", "..");
const only = JSON.parse(readFileSync(join(folder, "only.json"), "utf8"));
const units = new Set(only.map((name) => name.split("::")[0]));

exports.usersArgv = [...process.argv]; // before any flag of ours is added

// The files that matter. None, if all do.
exports.files = [...units].map((unit) => join(checkout, unit));

exports.matters = (file) => !units.size || units.has(relative(checkout, file));

// A pattern for the full titles of the tests that matter, if not all in those files do.
if (only.length && only.every((name) => name.includes("::"))) {
  const titles = only.map((name) => name.split(/::| > /).pop());
  const escaped = titles.map((title) => title.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  exports.titles = `(${escaped.join("|")})( |$)`;
}

exports.nameOf = (file, titles = []) =>
  relative(checkout, file) + (titles.length ? `::${titles.join(" > ")}` : "");

// Starts a session's file, and gives its path.
exports.begin = (runner) => {
  const path = join(folder, `${runner}.${Date.now()}-${process.pid}.json`);
  appendFileSync(path, "");
  delete process.env.HANDRAIL_TESTS;
  const entries = (process.env.PATH ?? "").split(":");
  process.env.PATH = entries.filter((entry) => !entry.startsWith(folder)).join(":");
  return path;
};

exports.tick = () => appendFileSync(join(folder, "progress"), ".");

exports.finish = (path, report) => appendFileSync(path, JSON.stringify(report));
