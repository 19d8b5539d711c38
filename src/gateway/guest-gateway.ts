import type { Logger } from 'pino';
import { onAbort } from '../base/async.js';
import { canonicalJson } from '../base/canonical.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import { normalHost } from '../protocol/hosts.js';
import { allowedBy } from '../protocol/recipe.js';
import { type Channel, ChannelClosed } from '../wire/channel.js';
import { type GatewaySettings, tunnelRequest } from '../wire/gateway.js';
import { LaneWriter } from '../wire/lanes.js';
import { Connection, type Scene } from './connection.js';
import { LaneOpener } from './lane-opener.js';

/** How many tunnels wait in each guest. Further connections of one instant wait a round trip for theirs. */
const WAITING_TUNNELS = 4;

/** Serves one guest's connections for as long as its link lasts. */
export class GuestGateway {
  readonly #link: GuestLink;
  readonly #scene: Scene;
  readonly #log: Logger;
  readonly #connections = new Set<Connection>();
  readonly #lanes: LaneOpener;
  #told?: string;

  constructor(link: GuestLink, scene: Scene, log: Logger) {
    this.#link = link;
    this.#scene = scene;
    this.#log = log;
    this.#lanes = new LaneOpener(link, scene.account);
    for (let count = 0; count < WAITING_TUNNELS; count++) void this.#keepTunnelWaiting();
    // If this fails the link has ended, and the next one tells the guest.
    link.onResume(() => void this.#tell().catch(() => {}));
    onAbort(link.ended, () => {
      for (const connection of this.#connections) connection.cut();
    });
  }

  /** Applies the terms as they are now. A paused guest is told when it resumes. */
  async follow(): Promise<void> {
    for (const connection of this.#connections) connection.cutIfVoid();
    if (!this.#link.isResting) await this.#tell();
  }

  async #tell(): Promise<void> {
    const { terms, placeholderOf, authority, dialer } = this.#scene;
    const { network, secrets } = terms();
    const settings: GatewaySettings = {
      variables: Object.fromEntries(secrets.map(({ name }) => [name, placeholderOf(name)])),
      authorities: [authority.pem, ...dialer.hostAuthorities],
      rules: [...(allowedBy(network) ?? []), ...secrets.flatMap(({ hosts }) => hosts)],
    };
    const changing = canonicalJson([settings.variables, settings.rules]);
    if (changing === this.#told) return;
    this.#told = changing;
    await this.#link.call('gateway.configure', settings);
  }

  async #keepTunnelWaiting(): Promise<void> {
    const { account } = this.#scene;
    while (!this.#link.ended.aborted) {
      const { windowBytes, free } = account.takeWindow();
      const channel = this.#link.openTunnel(windowBytes);
      const connection = await this.#accept(channel).catch(() => channel.close());
      if (connection) onAbort(connection.ended, () => free?.());
      else free?.();
      await account.chargeConnections(1);
    }
  }

  async #accept(channel: Channel): Promise<Connection | undefined> {
    const { id, ...request } = tunnelRequest.parse(JSON.parse((await channel.receive()).toString()));
    const host = normalHost(request.host);
    if (!host) return void channel.close();
    const free = await this.#scene.account.admit();
    const writer = id === undefined ? undefined : new LaneWriter(channel, () => this.#lanes.open(id));
    const connection = new Connection(this.#scene, channel, { ...request, host }, writer);
    this.#connections.add(connection);
    onAbort(connection.ended, () => {
      this.#connections.delete(connection);
      free?.();
    });
    if (connection.ended.aborted) return connection;
    (free ? connection.serve() : connection.turnAway()).catch((err: unknown) => {
      if (!(err instanceof ChannelClosed) && !connection.ended.aborted) this.#log.warn({ err }, 'connection failed');
      connection.cut();
    });
    return connection;
  }
}
