import type Docker from 'dockerode';
import { Mutex } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { messageOf } from '../../protocol/errors.js';
import { type NetworkRules, resolversIn } from '../network-rules.js';
import { ignoringStatus } from './engine.js';
import { rulesFor } from './firewall-rules.js';
import { runHelper } from './helper.js';
import { ensureBridge } from './network.js';

/** Something else may flush the host's rules, so they are put in place again this often. */
const RENEW_MS = 5 * MINUTE_MS;
const RETRY_MS = 10 * SECOND_MS;

/** The script's exit code for a missing bridge. nft would accept rules for it, and they would protect nothing. */
const NO_BRIDGE = 64;
const APPLY = `grep -q "^ *$BRIDGE:" /proc/net/dev || exit ${NO_BRIDGE}; printf %s "$RULES" | nft -f -`;
const DETACHED =
  'the engine keeps its bridges in a network namespace that no container can enter, as rootless Docker does from 29.5 on unless DOCKERD_ROOTLESS_ROOTLESSKIT_DETACH_NETNS is false';

export interface FirewallOptions extends NetworkRules {
  /** An image that has `nft`. */
  image: string;
}

export interface Guarded {
  /** Absent on an engine that has no bridge, and while the rules are not in force. */
  network?: string;
  /** Why the rules are not in force. */
  failure?: string;
}

/**
 * Blocks Computers from reaching the host and private addresses. The rules are applied from a helper container, so the
 * daemon needs no root, and the engine may be remote.
 */
export class Firewall {
  readonly #options: FirewallOptions;
  readonly #helperName: string;
  /** Older engines let racing requests make two networks of one name. */
  readonly #mutex = new Mutex();
  /** The last attempt to apply the rules. It holds only for its connection: a new one may be to a rebooted host. */
  #last?: { docker: Docker; bridge: string; until: number; failure?: string };

  constructor(options: FirewallOptions, helperName: string) {
    this.#options = options;
    this.#helperName = helperName;
  }

  ensure(docker: Docker): Promise<Guarded> {
    return this.#mutex.run(async () => {
      const bridge = await ensureBridge(docker, this.#options.name);
      if (!bridge) return {};
      if (this.#last?.docker !== docker || this.#last.bridge !== bridge || this.#last.until < performance.now()) {
        const failure = await this.#apply(docker, bridge).then(() => undefined, messageOf);
        this.#last = { docker, bridge, failure, until: performance.now() + (failure ? RETRY_MS : RENEW_MS) };
      }
      const { failure } = this.#last;
      return failure === undefined ? { network: this.#options.name } : { failure };
    });
  }

  /** Rejects with the reason why the rules are not in force. */
  async #apply(docker: Docker, bridge: string): Promise<void> {
    const { image } = this.#options;
    if (!(await docker.getImage(image).inspect().catch(ignoringStatus(404))))
      throw new Error(`the image ${image} is not on the engine`);
    // A container on the default bridge gets the same name servers that the engine queries for a Computer.
    const resolvers = resolversIn(
      await this.#run(docker, 'grep nameserver /etc/resolv.conf || true', { NetworkMode: 'bridge' }),
    );
    const onHost = { NetworkMode: 'host', UsernsMode: 'host', CapAdd: ['NET_ADMIN'] };
    await this.#run(docker, APPLY, onHost, { BRIDGE: bridge, RULES: rulesFor(this.#options, bridge, resolvers) });
  }

  /** Resolves to what the script has printed. */
  async #run(
    docker: Docker,
    script: string,
    host: Docker.HostConfig,
    variables?: Record<string, string>,
  ): Promise<string> {
    const { exitCode, output } = await runHelper(docker, {
      name: this.#helperName,
      image: this.#options.image,
      script,
      variables,
      host,
    });
    if (exitCode === 0) return output;
    throw new Error(exitCode === NO_BRIDGE ? DETACHED : `nft failed: ${output}`);
  }
}
