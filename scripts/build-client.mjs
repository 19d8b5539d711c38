// Compiles `computerd-client` from the daemon's own source. `npm pack ./clients/typescript` runs this.
import { existsSync, rmSync } from 'node:fs';
import { install, main, run } from './steps.mjs';

await main(async () => {
  if (!existsSync('node_modules/typescript')) await install();
  rmSync('clients/typescript/dist', { recursive: true, force: true });
  await run('node_modules/.bin/tsc', ['--project', 'clients/typescript']);
});
