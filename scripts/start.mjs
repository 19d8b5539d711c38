// `npm start`: from a fresh clone to the demo. With `--once` it exits afterwards; other flags go to `computerd demo`.
import { computerd, installAndBuild, main } from './steps.mjs';

await main(async (args) => {
  const flags = args.filter((arg) => arg !== '--once');
  const config = flags.findIndex((arg) => arg.startsWith('--config'));
  await installAndBuild();
  await computerd([
    'setup',
    ...(config < 0 ? [] : flags.slice(config, config + (flags[config] === '--config' ? 2 : 1))),
  ]);
  await computerd(['demo', ...flags, ...(args.includes('--once') ? [] : ['--keep-serving'])]);
});
