// What work costs a daemon. Its browser workers count as the daemon.
import { setTimeout as sleep } from 'node:timers/promises';
import { megabytesOf, readProc } from './cpu.mjs';
import { cpuMsOfPid, REST_MS } from './timing.mjs';

const WARM_UP_CALLS = 30;

const workersOf = ({ process: { pid } }) => readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean);
const sumOf = (pids, measure) => pids.reduce((sum, pid) => sum + measure(pid), 0);

export const workerMegabytesOf = (host) => sumOf(workersOf(host), (pid) => megabytesOf(pid, 'Pss'));

export async function cpuMsFor(host, work) {
  const { pid } = host.process;
  const read = () => [
    sumOf([pid, ...workersOf(host)], cpuMsOfPid),
    Number.parseInt(readProc(pid, `task/${pid}/schedstat`), 10) / 1e6,
  ];
  const before = read();
  await work();
  const [all, mainThread] = read().map((ms, index) => ms - before[index]);
  return { all, mainThread };
}

/** The mean for each of the `[host, call]` pairs, which take turns. What a call sets off soon afterwards counts too. */
export async function meanCpuMs(rounds, ...sides) {
  const sums = sides.map(() => ({ all: 0, mainThread: 0 }));
  for (let round = -WARM_UP_CALLS; round < rounds; round++)
    for (const [index, [host, call]] of sides.entries()) {
      const spent = await cpuMsFor(host, () => call().then(() => sleep(REST_MS)));
      if (round >= 0) for (const part in spent) sums[index][part] += spent[part] / rounds;
    }
  return sums;
}
