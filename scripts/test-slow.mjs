// `npm run test:slow`: set-up, then the slow tests. Arguments go to vitest.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  await withEngine(() => run('node_modules/.bin/vitest', ['run', '--project', 'slow', ...args]));
});
