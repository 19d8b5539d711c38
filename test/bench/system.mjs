// A terminal's echo beside a bare exec with a terminal, the memory of a desktop, and what installs add to a wake.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { DEB } from '../support/packages.js';
import { hasPanel } from '../support/panel.js';
import { megabytesOf, processesOf } from './cpu.mjs';
import { measureEcho } from './echo.mjs';
import { elapsed, inTurns, REST_MS, rounded, timed } from './timing.mjs';
import { MAKE } from './trees.mjs';

const WAKES = 7;
const PACKAGE = { files: 5000, bytes: 40_000 };

/** What a further desktop adds. PSS divides shared pages, so the sum over all processes counts each page once. */
async function measureDesktop(host) {
  const total = async () =>
    (await processesOf(host)).computers.reduce((sum, { pid }) => sum + megabytesOf(pid, 'Pss'), 0);
  const open = async (botId) => {
    assert(await hasPanel(await host.open(botId)));
    return total();
  };
  await host.client.open({ ...host.ids, startDesktop: false });
  const [none, one, two] = [await total(), await open('bot'), await open('second')];
  return { first: one - none, further: two - one };
}

/** The baseline is the same Computer without the panel's configuration. */
async function measurePanel(host, rounds) {
  await sh(await host.open('bot', 'bare'), 'rm /usr/share/computerd/panel/*tint2rc');
  const [ours, bare] = await inTurns(['user', 'bare'], rounds, async (userId) => {
    await sleep(REST_MS);
    const took = await elapsed(() => host.client.screen.capture({ userId, botId: 'further' }));
    const bot = await host.open('further', userId);
    assert.equal(await hasPanel(bot), userId === 'user');
    await bot.desktop.close();
    return took;
  });
  return { ours, bare };
}

async function measureWakes(host) {
  const [plain, full] = [await host.open('bot', 'plain'), await host.open('bot', 'full')];
  const build = `${DEB} deb large 1 '' 'mkdir -p usr/lib; cd usr/lib; node -e "$MAKE" ${PACKAGE.files} ${PACKAGE.bytes}'`;
  await sh(full, build, { env: { MAKE }, timeoutMs: 600_000 });
  const installMs = await timed(() => sh(full, 'sudo dpkg -i /tmp/repository/large.deb', { timeoutMs: 600_000 }));
  const [plainMs, fullMs] = await inTurns([plain, full], WAKES, async (bot) => {
    await bot.computer.hibernate();
    return timed(() => bot.computer.open());
  });
  assert.equal(await sh(full, 'find /usr/lib/files -type f | wc -l'), `${PACKAGE.files}`);
  return { installMs, plainMs, fullMs };
}

export async function measureSystem(rounds, { only }) {
  const host = await new Host().start({ logLevel: 'info' });
  try {
    const steps = { desktop: measureDesktop, panel: measurePanel, echo: measureEcho, wakes: measureWakes };
    const report = {};
    for (const name of only ? [only] : Object.keys(steps)) report[name] = await steps[name](host, rounds);
    return report;
  } finally {
    await host.dispose();
  }
}

export function printSystem({ desktop, panel, echo, wakes }) {
  const compared = ({ ours, bare }) => rounded({ ours, bare, ratio: ours / bare }, 2);
  if (desktop) console.log('What a desktop adds, in MB of PSS:', rounded(desktop, 0));
  if (panel) console.log("A further desktop's first frame, against one without the panel, in ms:", compared(panel));
  for (const { keys, ours, command, api } of echo ?? []) {
    console.log(
      `A key's echo after ${keys} keys, against \`docker exec -it\`, in ms:`,
      compared({ ours, bare: command }),
    );
    console.log("The same, against an exec through the engine's API:", compared({ ours, bare: api }));
  }
  if (!wakes) return;
  const ratio = (wakes.fullMs - wakes.plainMs) / wakes.installMs;
  console.log(
    `What a package of ${PACKAGE.files} files adds to a wake, against installing:`,
    rounded({ ...wakes, ratio }, 2),
  );
}
