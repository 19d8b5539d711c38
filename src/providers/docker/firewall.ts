import type Docker from 'dockerode';
import { Serial } from '../../protocol/async.js';
import { messageOf } from '../../protocol/errors.js';
import { MINUTE_MS, SECOND_MS } from '../../protocol/limits.js';
import type { NetworkRules } from '../network-rules.js';
import { ignoringStatus } from './engine.js';
import { lastLinesOf } from './exec-stream.js';
import { rulesFor } from './firewall-rules.js';
import { ensureBridge } from './network.js';

/** Something else may flush the host's rules, so they are put in place again this often. */
const RENEW_MS = 5 * MINUTE_MS;
const RETRY_MS = 10 * SECOND_MS;

export interface FirewallOptions extends NetworkRules {
  /** It has `nft`. */
  image: string;
}

export interface Guarded {
  /** Absent on an engine that has no bridge. */
  network?: string;
  /** Why the rules are not in force. */
  failure?: string;
}

/** Keeps Computers from the host and from private addresses. It works through the engine, so it needs no root, and no local one. */
export class Firewall {
  readonly #options: FirewallOptions;
  readonly #helperName: string;
  /** Older engines let racing requests make two networks of one name. */
  readonly #turns = new Serial();
  /** A new connection may be to a host that has been restarted. */
  #last?: { docker: Docker; bridge: string; until: number; failure?: string };

  constructor(options: FirewallOptions, helperName: string) {
    this.#options = options;
    this.#helperName = helperName;
  }

  ensure(docker: Docker): Promise<Guarded> {
    return this.#turns.run(async () => {
      const bridge = await ensureBridge(docker, this.#options.name);
      if (!bridge) return {};
      if (this.#last?.docker !== docker || this.#last.bridge !== bridge || this.#last.until < performance.now()) {
        const failure = await this.#apply(docker, bridge).catch(messageOf);
        this.#last = { docker, bridge, failure, until: performance.now() + (failure ? RETRY_MS : RENEW_MS) };
      }
      return { network: this.#options.name, failure: this.#last.failure };
    });
  }

  async #apply(docker: Docker, bridge: string): Promise<string | undefined> {
    const { image } = this.#options;
    const remove = () => docker.getContainer(this.#helperName).remove({ force: true }).catch(ignoringStatus(404));
    if (!(await docker.getImage(image).inspect().catch(ignoringStatus(404))))
      return `the image ${image} is not on the engine`;
    await remove();
    try {
      const helper = await docker.createContainer({
        name: this.#helperName,
        Image: image,
        Entrypoint: ['sh', '-c', 'printf %s "$RULES" | nft -f -'],
        Env: [`RULES=${rulesFor(this.#options, bridge)}`],
        HostConfig: {
          NetworkMode: 'host',
          CapDrop: ['ALL'],
          CapAdd: ['NET_ADMIN'],
          ReadonlyRootfs: true,
          LogConfig: { Type: 'json-file', Config: {} },
        },
      });
      await helper.start();
      const { StatusCode } = await helper.wait();
      return StatusCode === 0 ? undefined : `nft failed: ${await lastLinesOf(helper)}`;
    } finally {
      await remove();
    }
  }
}
