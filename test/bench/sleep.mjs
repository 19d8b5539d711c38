// Shows what sleeping Users cost: a daemon with 1,000 hibernated ones beside a daemon with none, and a wake beside a cold open.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { State } from '../../dist/src/state/state.js';
import { sh, stateOf } from '../support/computer.js';
import { docker, leftovers } from '../support/engine.js';
import { Host } from '../support/host.js';
import { cpuMsOf, elapsed, inTurns, median } from './timing.mjs';

const USERS = 1000;
const [STARTS, CALLS, WAKES] = [11, 500, 15];

/** V8 collects once or twice in the first seconds of rest. */
const [SETTLING_MS, IDLE_MS] = [30_000, 60_000];

const root = { kind: 'user-files' };

/** Starting each would take half an hour. They are assigned and given a file and volumes, and get one real User's hibernated state. */
async function addHibernated(host) {
  const bot = await host.open('bot', 'model');
  await bot.computer.hibernate();
  const { computerId: modelId } = await bot.computer.get();
  const { volumes } = await leftovers(host.instanceId);
  const { Labels } = await docker.getVolume(volumes[0]).inspect();
  const modelSetId = Labels['computerd.slot'];
  for (let index = 1; index < USERS; index++) {
    const userId = `user-${index}`;
    await host.client.computer.assign({ userId });
    await host.client.workspace.write({ userId, root, path: 'file', text: userId });
    const { computerId } = await host.client.computer.get({ userId });
    for (const name of volumes)
      await docker.createVolume({
        Name: name.replace(modelSetId, computerId),
        Labels: { ...Labels, 'computerd.slot': computerId },
      });
  }
  await host.stop();
  const state = new State(join(host.stateDir, 'state.db'));
  state.run(
    `UPDATE computers SET record = json_set(record, '$.status.name', 'hibernated', '$.backendGeneration', 1,
      '$.volumeSets', json(replace((SELECT record -> 'volumeSets' FROM computers WHERE id = ?1), ?2, id)))`,
    modelId,
    modelSetId,
  );
  state.close();
  await host.start();
  assert.deepEqual((await host.client.daemon.status()).computers, { hibernated: USERS });
}

async function measureCrowd() {
  const hosts = [await new Host().start({ logLevel: 'info' }), await new Host().start({ logLevel: 'info' })];
  try {
    await addHibernated(hosts[1]);
    const startUp = await inTurns(hosts, STARTS, (host) => host.stop().then(() => elapsed(() => host.start())));
    await sleep(SETTLING_MS);
    const before = hosts.map(cpuMsOf);
    await sleep(IDLE_MS);
    const idle = hosts.map((host, index) => cpuMsOf(host) - before[index]);

    const bots = await Promise.all(hosts.map((host) => host.open('bot', 'user-500')));
    assert.equal(await sh(bots[1], 'cat ~/shared/file'), 'user-500');
    assert.equal((await bots[1].computer.get()).lineage[0].reason, 'woken');
    const capture = await inTurns(hosts, CALLS, (_, index) => elapsed(() => bots[index].screen.capture()));
    const exec = await inTurns(hosts, CALLS, (_, index) => elapsed(() => sh(bots[index], 'true')));
    return { 'start-up': startUp, 'CPU in an idle minute': idle, 'screen.capture': capture, 'exec.run': exec };
  } finally {
    for (const host of hosts) await host.dispose();
  }
}

async function measureWakes() {
  const host = await new Host().start({ logLevel: 'info', idle: { pauseAfterMs: 1000 } });
  try {
    const times = { cold: [], paused: [], hibernated: [] };
    for (let round = 0; round < WAKES; round++) {
      const open = () => host.open('bot', `user-${round}`);
      times.cold.push(await elapsed(open));
      const bot = await open();
      while ((await stateOf(bot)) !== 'paused') await sleep(100);
      await sleep(500);
      times.paused.push(await elapsed(open));
      await bot.computer.hibernate();
      times.hibernated.push(await elapsed(open));
      await bot.computer.destroy();
    }
    return Object.fromEntries(Object.entries(times).map(([name, samples]) => [name, median(samples)]));
  } finally {
    await host.dispose();
  }
}

export async function measureSleep() {
  return { wakes: await measureWakes(), crowd: await measureCrowd() };
}

export function printSleep({ wakes: { cold, paused, hibernated }, crowd }) {
  console.log(
    `computer.open, the median of ${WAKES}: ${cold.toFixed(0)} ms cold, ${hibernated.toFixed(0)} ms from hibernation, ${paused.toFixed(1)} ms from a pause.`,
  );
  console.log(`A wake from a pause is ${(cold / paused).toFixed(1)} times faster than a cold open.`);
  const rows = Object.entries(crowd).map(([name, [none, many]]) => [
    `${name}, ms`,
    { 'no Users': +none.toFixed(1), [`${USERS} hibernated`]: +many.toFixed(1), ratio: +(many / none).toFixed(2) },
  ]);
  console.table(Object.fromEntries(rows));
}
