// `npm run soak`: set-up, then the soak.
import { installAndBuild, main, run, withEngine } from './steps.mjs';

await main(async (args) => {
  await installAndBuild();
  await withEngine(() => run(process.execPath, ['test/soak/main.mjs', ...args]));
});
