// Loaded by flakedesk for one run of Vitest, whose JSON report leaves out the errors outside any test.
import { appendFileSync } from "node:fs";

export default class {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTestRunEnd(_modules, errors) {
    // Vitest would not check the thresholds of coverage after a failed test, though that may be excused.
    for (const options of [this.vitest.config.coverage, this.vitest.coverageProvider?.options]) {
      if (options) options.reportOnFailure = true;
    }
    // A failed threshold or global teardown shows only on standard error. It is copied here, because relaying that
    // stream from outside would garble the progress that Vitest draws at a terminal.
    const write = process.stderr.write.bind(process.stderr);
    process.stderr.write = (text, ...rest) => {
      appendFileSync(process.env.FLAKEDESK_VITEST_STDERR, text);
      return write(text, ...rest);
    };
    for (const error of errors) {
      const [message] = String(error?.message ?? error).split("\n");
      appendFileSync(process.env.FLAKEDESK_VITEST_ERRORS, `${message}\n`);
    }
  }
}
