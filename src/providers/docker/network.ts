import type Docker from 'dockerode';
import { ComputerError } from '../../protocol/errors.js';
import { ignoringStatus } from './engine.js';

const NETWORK = 'computerd';
const INTER_CONTAINER_TRAFFIC = 'com.docker.network.bridge.enable_icc';

/** An engine started with `--bridge=none` was told to leave the host's network alone, so it gets no bridge from us. */
export async function hasBridge(docker: Docker): Promise<boolean> {
  return (await docker.getNetwork('bridge').inspect().catch(ignoringStatus(404))) !== undefined;
}

/** The network to put a Computer on: the bridge that all of them share without reaching each other, or none. */
export async function ensureNetwork(docker: Docker): Promise<string> {
  if (!(await hasBridge(docker))) return 'none';
  const found = await docker.getNetwork(NETWORK).inspect().catch(ignoringStatus(404));
  if (!found) {
    await docker
      .createNetwork({ Name: NETWORK, CheckDuplicate: true, Options: { [INTER_CONTAINER_TRAFFIC]: 'false' } })
      .catch(ignoringStatus(409));
  } else if (found.Options?.[INTER_CONTAINER_TRAFFIC] !== 'false') {
    throw new ComputerError('provider-unavailable', `The network ${NETWORK} lets containers reach each other.`, {
      hint: `Run \`docker network rm ${NETWORK}\`, and computerd will make its own.`,
    });
  }
  return NETWORK;
}
