// `npm test`: set-up, lint, the type check (part of the build), and all but the slow tests. Arguments go to vitest.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  await withEngine(async () => {
    await run('node_modules/.bin/biome', ['ci', '--error-on-warnings']);
    await run('node_modules/.bin/vitest', ['run', '--project', 'unit', '--project', 'e2e', ...args]);
  });
});
