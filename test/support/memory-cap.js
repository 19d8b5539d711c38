// A cgroup that bounds all of a daemon's memory, its buffers too. Past the cap the kernel kills it.
import { existsSync, mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const IS_V2 = existsSync('/sys/fs/cgroup/cgroup.controllers');
const [ROOT, MEMORY, SWAP] = IS_V2
  ? ['/sys/fs/cgroup', 'memory.max', 'memory.swap.max']
  : ['/sys/fs/cgroup/memory', 'memory.limit_in_bytes', 'memory.memsw.limit_in_bytes'];

/** For `startHost`. */
export const cappedAt = (mebibytes) => (host) => {
  const group = join(ROOT, basename(host.directory));
  mkdirSync(group);
  writeFileSync(join(group, MEMORY), `${mebibytes}M`);
  if (existsSync(join(group, SWAP))) writeFileSync(join(group, SWAP), IS_V2 ? '0' : `${mebibytes}M`);
  host.launcher = ['sh', '-ec', 'echo $$ >"$0/cgroup.procs"; exec "$@"', group];
  host.afterDisposal = () => rmdirSync(group);
};
