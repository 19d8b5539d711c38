// The dashboard with few Users and with many, none of whose Computers is awake.
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../../dist/src/base/async.js';
import { Host } from '../support/host.js';
import { startPerson } from '../support/person.js';
import { cpuMsOf, elapsed, rounded } from './timing.mjs';

const COUNTS = [100, 10_000];
const OPEN_MS = 20_000;

async function look(host, person, count) {
  const { url } = JSON.parse((await host.cli(['dashboard', '--json'])).stdout);
  const page = await person.open('about:blank');
  const listedMs = await elapsed(() =>
    page.goto(url).then(() => page.getByText(`other ${(count - 48).toLocaleString('en')}`).waitFor()),
  );
  const last = page.getByRole('article', { name: `user-${count - 1}`, exact: true });
  const filteredMs = await elapsed(() =>
    page
      .getByLabel('Filter')
      .fill(`-${count - 1}`)
      .then(() => last.waitFor()),
  );
  const before = cpuMsOf(host);
  await sleep(OPEN_MS);
  const daemonPercent = (100 * (cpuMsOf(host) - before)) / OPEN_MS;
  await page.close();
  return { listedMs, filteredMs, daemonPercent };
}

export async function measureDashboard() {
  const [host, person] = [await new Host().start({ logLevel: 'warn' }), await startPerson()];
  try {
    const rows = {};
    for (const [index, count] of COUNTS.entries()) {
      const userIds = Array.from({ length: count }, (_, at) => `user-${at}`).slice(COUNTS[index - 1]);
      await inParallel(userIds, 16, (userId) => host.client.computer.assign({ userId }));
      rows[`${count} Users`] = await look(host, person, count);
    }
    return rows;
  } finally {
    await person.close();
    // No Computer has started, so there is nothing on the engine to purge.
    await host.discard();
  }
}

export function printDashboard(rows) {
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, rounded(row, 1)])));
}
