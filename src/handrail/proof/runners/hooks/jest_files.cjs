// A Jest sequencer that leaves out the files that do not matter. Patterns could only add files.
const { matters } = require("./session.cjs");

module.exports = class {
  sort(tests) {
    return tests.filter((test) => matters(test.path));
  }

  cacheResults() {}
};
