import type Docker from 'dockerode';
import { ComputerError } from '../../protocol/errors.js';
import { ignoringStatus } from './engine.js';

const INTER_CONTAINER_TRAFFIC = 'com.docker.network.bridge.enable_icc';

/** An engine started with `--bridge=none` was told to leave the host's network alone, so it gets no bridge from us. */
export async function hasBridge(docker: Docker): Promise<boolean> {
  return (await docker.getNetwork('bridge').inspect().catch(ignoringStatus(404))) !== undefined;
}

/** Makes the bridge that Computers share without reaching each other. Resolves to its interface, if the engine can have one. */
export async function ensureBridge(docker: Docker, name: string): Promise<string | undefined> {
  if (!(await hasBridge(docker))) return undefined;
  const inspect = () => docker.getNetwork(name).inspect();
  const wish = { Name: name, CheckDuplicate: true, Options: { [INTER_CONTAINER_TRAFFIC]: 'false' } };
  const found = await inspect().catch(ignoringStatus(404));
  if (!found) await docker.createNetwork(wish).catch(ignoringStatus(409));
  const { Id, Options = {} } = found ?? (await inspect());
  if (Options[INTER_CONTAINER_TRAFFIC] === 'false')
    return Options['com.docker.network.bridge.name'] ?? `br-${Id.slice(0, 12)}`;
  throw new ComputerError('provider-unavailable', `The network ${name} lets containers reach each other.`, {
    hint: `Run \`docker network rm ${name}\`, and computerd will make its own.`,
  });
}
