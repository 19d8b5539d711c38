import type Docker from 'dockerode';
import { ComputerError } from '../../protocol/errors.js';
import { ignoringStatus } from './engine.js';

const INTER_CONTAINER_TRAFFIC = 'com.docker.network.bridge.enable_icc';
const MTU = 'com.docker.network.driver.mtu';

const defaultBridgeOf = (docker: Docker) => docker.getNetwork('bridge').inspect().catch(ignoringStatus(404));

/** An engine started with `--bridge=none` was told to leave the host's network alone, so it gets no bridge from us. */
export async function hasBridge(docker: Docker): Promise<boolean> {
  return (await defaultBridgeOf(docker)) !== undefined;
}

/**
 * Creates the bridge network that Computers share without reaching each other. Resolves to the name of its interface,
 * or to undefined if the engine has no bridges.
 */
export async function ensureBridge(docker: Docker, name: string): Promise<string | undefined> {
  const usual = await defaultBridgeOf(docker);
  if (!usual) return undefined;
  const network = docker.getNetwork(name);
  const inspect = () => network.inspect();
  // The engine's configured MTU applies only to its default bridge, so it is copied from there. On a network with a
  // larger MTU than the host's, large packets are lost.
  const mtuOf = ({ Options }: Docker.NetworkInspectInfo) => Options?.[MTU] ?? '1500';
  const options = { [INTER_CONTAINER_TRAFFIC]: 'false', [MTU]: mtuOf(usual) };
  let found = await inspect().catch(ignoringStatus(404));
  const isOurs = found?.Options?.[INTER_CONTAINER_TRAFFIC] === 'false';
  // A network cannot be changed, and cannot be removed while a container uses it.
  if (found && isOurs && mtuOf(found) !== options[MTU] && Object.keys(found.Containers ?? {}).length === 0) {
    await network.remove().catch(ignoringStatus(403, 404, 409));
    found = await inspect().catch(ignoringStatus(404));
  }
  if (!found)
    await docker.createNetwork({ Name: name, CheckDuplicate: true, Options: options }).catch(ignoringStatus(409));
  const { Id, Options = {} } = found ?? (await inspect());
  if (Options[INTER_CONTAINER_TRAFFIC] === 'false')
    return Options['com.docker.network.bridge.name'] ?? `br-${Id.slice(0, 12)}`;
  throw new ComputerError('provider-unavailable', `The network ${name} lets containers reach each other.`, {
    hint: `Run \`docker network rm ${name}\`, and computerd will make its own.`,
  });
}
