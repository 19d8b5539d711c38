// Which process spends how much processor time.
import { readdirSync, readFileSync } from 'node:fs';
import { cpuMsOfPid } from './timing.mjs';

export const readProc = (pid, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');

/** `field` is `Rss`, or `Pss`, which counts a page that processes share in equal parts. */
export const megabytesOf = (pid, field) =>
  (new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(readProc(pid, 'smaps_rollup'))[1] * 1024) / 1e6;

/** The processes of the engine, which must be on this machine, and of the daemon's containers. */
export async function processesOf(host) {
  const containers = await host.containers();
  const all = readdirSync('/proc').flatMap((pid) => {
    try {
      return [{ pid, name: readProc(pid, 'comm').trim(), cgroup: readProc(pid, 'cgroup') }];
    } catch {
      return [];
    }
  });
  const inside = all.filter(({ pid, cgroup }) => /^\d/.test(pid) && containers.some((id) => cgroup.includes(id)));
  return {
    daemon: [host.process],
    engine: all.filter(({ name }) => /^(dockerd|containerd)/.test(name)),
    computers: inside,
  };
}

const PROGRAMS = { relay: /^socat/, guest: /^computerd/, 'X, Openbox': /^(Xvfb|openbox)/, Chromium: /^chrom/ };

/** The milliseconds of processor time that each part spends on one `call`. `prepare` is not counted. */
export async function cpuPerCall(host, calls, call, prepare) {
  const { daemon, engine, computers } = await processesOf(host);
  const inside = Object.entries(PROGRAMS).map(([part, pattern]) => [
    part,
    computers.filter(({ name }) => pattern.test(name)),
  ]);
  const parts = [['daemon', daemon], ['engine', engine], ...inside];
  const read = () => parts.map(([, processes]) => processes.reduce((sum, { pid }) => sum + cpuMsOfPid(pid), 0));
  const spent = Object.fromEntries([['SDK'], ...parts].map(([part]) => [part, 0]));
  for (let done = 0; done < calls; done++) {
    await prepare();
    const [before, own] = [read(), process.cpuUsage()];
    await call();
    const { user, system } = process.cpuUsage(own);
    spent.SDK += (user + system) / 1000 / calls;
    for (const [index, after] of read().entries()) spent[parts[index][0]] += (after - before[index]) / calls;
  }
  return spent;
}
