// The things that are killed. Each is a process or a container that the soak has started.
import { setTimeout as sleep } from 'node:timers/promises';
import { leftovers } from '../support/engine.js';

/** By name, each with its weight. */
export function faultsOn(host, engine, random) {
  const anyContainer = async () => {
    const { containers } = await leftovers(host.instanceId, engine.docker);
    return engine.docker.getContainer(containers[Math.floor(random() * containers.length)] ?? 'none');
  };
  /** The container may be paused, or just have gone. Resolves to whether anything was killed. */
  const attempt = (kill) => async () =>
    kill(await anyContainer()).then(
      (hit) => hit !== false,
      (error) => (error.statusCode ? false : Promise.reject(error)),
    );
  const inside = (name) =>
    attempt(async (container) => {
      const script = `for p in /proc/[0-9]*; do [ "$(cat $p/comm)" != ${name} ] || { echo hit; kill -KILL \${p#/proc/}; }; done`;
      const exec = await container.exec({ Cmd: ['sh', '-c', script], AttachStdout: true, Tty: true });
      return (await (await exec.start({ Tty: true })).toArray()).join('').includes('hit');
    });
  return {
    daemon: [3, () => host.crashAndRestart().then(() => true)],
    engine: [
      1,
      async () => {
        engine.kill();
        await sleep(1000 + 2000 * random());
        await engine.start();
        return true;
      },
    ],
    container: [5, attempt((container) => container.kill())],
    guest: [5, inside('computerd-guest')],
    Xvfb: [5, inside('Xvfb')],
  };
}
