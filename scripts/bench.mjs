// `npm run bench`: set-up, then the benchmark. With `--kubernetes` it runs in the test cluster.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  const bench = ['test/bench/main.mjs', ...args.filter((arg) => arg !== '--kubernetes')];
  const cluster = args.includes('--kubernetes') ? ['test/kubernetes/run.mjs', process.execPath] : [];
  await withEngine(() => run(process.execPath, [...cluster, ...bench]));
});
