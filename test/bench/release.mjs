// What a step and a browser cost this daemon, beside the release, which is built from the repository's history.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { SITE, serveSite } from '../support/browser.js';
import { Host } from '../support/host.js';
import { meanCpuMs, workerMegabytesOf } from './daemon-cost.mjs';
import { stepper } from './steps.mjs';

const RELEASE = '8f740b8';

function buildRelease() {
  const cwd = resolve('.tools', RELEASE);
  const main = `${cwd}/dist/daemon/main.js`;
  if (existsSync(main)) return main;
  mkdirSync(cwd, { recursive: true });
  execFileSync('tar', ['-x'], { cwd, input: execFileSync('git', ['archive', RELEASE], { maxBuffer: Infinity }) });
  for (const args of [['ci'], ['run', 'build']]) execFileSync('npm', args, { cwd, stdio: ['ignore', 2, 2] });
  return main;
}

async function open(host) {
  await host.client.computer.assign({ userId: host.userId, configuration: { network: 'none' } });
  return host.open();
}

export async function measureRelease(rounds) {
  const hosts = [new Host(), Object.assign(new Host(), { main: buildRelease() })];
  const common = { logLevel: 'info', idle: { pauseAfterMs: null } };
  try {
    await hosts[0].start(common);
    // The release knows none of the keys that are undefined here.
    const network = { internet: undefined, resolvers: undefined };
    await hosts[1].start({ ...common, network, computer: { image: defaultImage(), pool: undefined } });
    const bots = await Promise.all(hosts.map(open));
    const compare = async (callOf) => {
      const calls = await Promise.all(bots.map(callOf));
      return meanCpuMs(rounds, ...hosts.map((host, index) => [host, calls[index]]));
    };
    const steps = await compare(stepper);
    const commands = await compare((bot) => () => bot.exec.run({ executable: 'true' }));
    const visits = await compare(async (bot) => {
      await serveSite(bot);
      return () => bot.browser.perform({ action: { type: 'navigate', url: `${SITE}/` } });
    });
    const rowsOf = (name, sides) => ({
      [`${name}: CPU, ms`]: sides.map(({ all }) => all),
      [`${name}: main thread, ms`]: sides.map(({ mainThread }) => mainThread),
    });
    return {
      ...rowsOf('A click and a capture after a repaint', steps),
      ...rowsOf('A command', commands),
      ...rowsOf('A navigation', visits),
      'A browser in use, MB': hosts.map(workerMegabytesOf),
    };
  } finally {
    await Promise.all(hosts.filter((host) => host.process).map((host) => host.discard()));
  }
}

export function printRelease(rows) {
  const row = ([now, release]) => ({
    now: +now.toFixed(1),
    [RELEASE]: +release.toFixed(1),
    share: +(now / release).toFixed(2),
  });
  console.table(Object.fromEntries(Object.entries(rows).map(([name, sides]) => [name, row(sides)])));
}
