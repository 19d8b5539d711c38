import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { abortable } from '../../src/base/async.js';
import type { Client, Params } from '../../src/client/index.js';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';
import { between, type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { report, reportError } from './output.js';
import { stopRequested } from './signals.js';

/** After one of these, no later connection could work either. */
const LASTING = ['unauthorized', 'forbidden', 'not-assigned', 'conflict'];

type Port = Pick<Params<'port.open'>, 'userId' | 'botId' | 'forkId' | 'port'>;

export function addForwardCommand(program: Command): void {
  tenantCommand(program, 'forward')
    .description("reach a server inside a Computer from this machine's loopback, until Ctrl-C")
    .argument('<port>', "the port on the Computer's loopback", between(1, 65_535))
    .option('--local-port <port>', 'the port here, by default the same; 0 picks a free one', between(0, 65_535))
    .action((userId: string, port: number, flags: TenantFlags & { localPort?: number }) =>
      withClient(flags, async (client) => {
        const stop = stopRequested();
        const ids = { userId, botId: flags.bot, forkId: flags.fork };
        await client.computer.open({ ...ids, startDesktop: false });
        const failed = new AbortController();
        const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
          relay(client, { ...ids, port }, socket).catch((error: unknown) => failed.abort(error));
        });
        const localPort = flags.localPort ?? port;
        await once(server.listen(localPort, '127.0.0.1'), 'listening').catch((cause: unknown) => {
          throw new ComputerError('conflict', `Cannot listen on port ${localPort} (${codeOf(cause)}).`, {
            hint: 'Choose another with --local-port.',
          });
        });
        const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
        report(flags, { address, port }, `Forwarding ${address} to port ${port} of the Computer.`);
        await abortable(stop, failed.signal).finally(() => server.close());
      }),
    );
}

/** The call names no assignment, so it follows a new one. Rejects only with a lasting error. */
async function relay(client: Client, port: Port, socket: Socket): Promise<void> {
  const closed = new AbortController();
  socket.on('close', () => closed.abort()).on('error', () => {});
  async function* replies() {
    // This fails for a User who has been purged, whom `port.open` would make anew.
    await client.computer.get({ userId: port.userId, forkId: port.forkId, limit: 1 });
    const upload = socket.iterator({ destroyOnReturn: false });
    for await (const { bytes } of client.port.open(port, { upload, signal: closed.signal })) yield bytes;
  }
  try {
    await pipeline(replies(), socket);
  } catch (error) {
    // A client that hangs up aborts the call, which is not worth reporting.
    if (!(error instanceof ComputerError) || error.code === 'aborted') return;
    if (LASTING.includes(error.code) || (error.code === 'not-found' && !error.retryable)) throw error;
    reportError(error, false);
  } finally {
    socket.destroy();
  }
}
