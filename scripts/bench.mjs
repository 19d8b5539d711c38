// `npm run bench`: set-up, then the benchmark.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  await withEngine(() => run(process.execPath, ['test/bench/main.mjs', ...args]));
});
