// npm's `prepare` step. `npm pack` runs it in a fresh clone too, where nothing has installed the build's tools.
import { existsSync } from 'node:fs';
import { build, install, main } from './steps.mjs';

await main(async () => {
  if (!existsSync('node_modules/esbuild')) await install();
  await build();
});
