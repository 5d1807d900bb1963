// Loaded by flakedesk for one run of node:test, whose JUnit report leaves out some faults beside a failed test.
// Each line that it yields is a clause that tells of one such fault.

// The runner tells of a late exception, and of coverage that is too low, only in a diagnostic.
const RUNNER_ERROR = /^Error: .*(generated asynchronous activity|does not meet threshold)/;

export default async function* (events) {
  // Tests are reported after their subtests, so a parent is the test that follows a deeper one.
  let previousNesting = 0;
  // A file's process sends a summary as its last event, unless it dies first.
  const unfinishedFiles = new Set();

  for await (const { type, data } of events) {
    if (type === "test:enqueue" && isFile(data)) {
      unfinishedFiles.add(data.file);
    } else if (type === "test:summary") {
      unfinishedFiles.delete(data.file);
    } else if (type === "test:diagnostic" && RUNNER_ERROR.test(data.message)) {
      yield `node:test reported an error outside any test (${firstLine(data.message)})\n`;
    } else if (type === "test:pass" || type === "test:fail") {
      const isParent = data.nesting < previousNesting;
      const error = data.details?.error;
      if (isParent && error && !data.todo && error.failureType !== "subtestsFailed") {
        yield `${firstLine(data.name)} failed outside its subtests (${firstLine(error.cause?.message ?? error.message)})\n`;
      }
      // A file that has no tests, or does not load, is itself a test in the report.
      if (isFile(data)) unfinishedFiles.delete(data.file);
      previousNesting = data.nesting;
    }
  }
  for (const file of unfinishedFiles) {
    yield `the process of ${file} ended before its tests did\n`;
  }
}

// The runner wraps each file in a test that has the file's name.
function isFile({ nesting, name, file }) {
  return nesting === 0 && /\.[cm]?[jt]sx?$/.test(name) && file?.endsWith(name);
}

function firstLine(text) {
  return String(text).split("\n")[0];
}
