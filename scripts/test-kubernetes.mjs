// `npm run test:kubernetes`: set-up, then the tests on a cluster of their own. Arguments go to vitest.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  const vitest = ['node_modules/.bin/vitest', 'run', '--config', 'test/kubernetes/vitest.config.js', ...args];
  await withEngine(() => run(process.execPath, ['test/kubernetes/run.mjs', ...vitest]));
});
