import { Mutex } from '../../base/async.js';
import { HOUR_MS, MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { NetworkRules } from '../network-rules.js';
import type { Cluster } from './cluster.js';
import { type Findings, refusalOf } from './network-findings.js';
import { applyPolicies, egressPolicy, isolatingPolicy, probePolicy } from './network-policies.js';

/** Someone may delete a policy, so they are written again this often, and before each start. */
const RENEW_MS = MINUTE_MS;

/** How long a probe's findings are trusted. */
const FINDINGS_MS = { safe: 6 * HOUR_MS, otherwise: 5 * MINUTE_MS };

interface GuardOptions {
  /** Without it, the operator has accepted a cluster that may ignore the policies. */
  probe?: (image: string) => Promise<Findings>;
  reachableNode: boolean;
}

/** Lets a Pod start only under policies that the cluster is known to enforce. */
export class NetworkGuard {
  /** Why no Pod may start, as of the last probe. */
  failure?: ComputerError;
  readonly #cluster: Cluster;
  readonly #rules: NetworkRules;
  readonly #options: GuardOptions;
  readonly #probes = new Mutex();
  #findings?: Findings;
  #probeAt = 0;
  #renewAt = 0;

  constructor(cluster: Cluster, rules: NetworkRules, options: GuardOptions) {
    this.#cluster = cluster;
    this.#rules = rules;
    this.#options = options;
    if (!options.probe) this.#findings = { isEnforced: true, reachesNode: false, resolvers: [] };
  }

  get #isSafe(): boolean {
    return this.#findings !== undefined && !this.failure;
  }

  /** Call it before starting a Pod. `image` is for the probe, which may run if enforcement is not confirmed yet. */
  async ensure(image: string): Promise<void> {
    if (!this.#isSafe) await this.#probes.run(() => this.#probeIfDue(image, { isNeeded: true }));
    if (!this.#isSafe) throw this.failure;
    await this.#apply();
  }

  /** For the health check. Renews the policies and starts a probe if either is due, but does not wait for the probe. */
  async maintain(image: string): Promise<void> {
    if (performance.now() >= this.#renewAt) await this.#apply();
    if (!this.#probes.isBusy) void this.#probes.run(() => this.#probeIfDue(image, { isNeeded: false }));
  }

  async #probeIfDue(image: string, { isNeeded }: { isNeeded: boolean }): Promise<void> {
    const { probe } = this.#options;
    if (!probe || (performance.now() < this.#probeAt && (this.#findings || !isNeeded))) return;
    try {
      await this.#apply();
      this.#findings = await probe(image);
      this.failure = refusalOf(this.#findings, this.#options);
    } catch (error) {
      // If an earlier probe has succeeded, its findings remain valid.
      if (!this.#findings) this.failure = ComputerError.from(error);
    }
    this.#probeAt = performance.now() + FINDINGS_MS[this.#isSafe ? 'safe' : 'otherwise'];
  }

  /**
   * The egress policy lists the name servers. Until a probe has found those, an earlier daemon's policy is left as is.
   */
  async #apply(): Promise<void> {
    const policies = [
      isolatingPolicy(this.#rules),
      ...(this.#options.probe ? [probePolicy(this.#rules)] : []),
      ...(this.#findings ? [egressPolicy(this.#rules, this.#findings.resolvers)] : []),
    ];
    await this.#cluster.request('writing the network policies', (api) => applyPolicies(api, policies));
    this.#renewAt = performance.now() + RENEW_MS;
  }
}
