import { Mutex } from '../../base/async.js';
import { HOUR_MS, MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { NetworkRules } from '../network-rules.js';
import type { Cluster } from './cluster.js';
import { applyPolicies, egressPolicy, isolatingPolicy, probePolicy } from './network-policies.js';
import type { Findings } from './network-probe.js';

/** Someone may delete a policy, so they are written again this often, and before each start. */
const RENEW_MS = MINUTE_MS;

/** How long a probe's findings are trusted. */
const FINDINGS_MS = { enforced: 6 * HOUR_MS, otherwise: 5 * MINUTE_MS };

/** Lets a Pod start only under policies that the cluster is known to enforce. */
export class NetworkGuard {
  /** Why no Pod may start, as of the last probe. */
  failure?: ComputerError;
  readonly #cluster: Cluster;
  readonly #rules: NetworkRules;
  readonly #probe?: (image: string) => Promise<Findings>;
  readonly #probes = new Mutex();
  #findings?: Findings;
  #probeAt = 0;
  #renewAt = 0;

  /** Without `probe`, the operator has accepted a cluster that may ignore the policies. */
  constructor(cluster: Cluster, rules: NetworkRules, probe?: (image: string) => Promise<Findings>) {
    this.#cluster = cluster;
    this.#rules = rules;
    this.#probe = probe;
    if (!probe) this.#findings = { isEnforced: true, resolvers: [] };
  }

  /** Call it before starting a Pod. `image` is for the probe, which may run if enforcement is not confirmed yet. */
  async ensure(image: string): Promise<void> {
    if (!this.#findings?.isEnforced) await this.#probes.run(() => this.#probeIfDue(image, { isNeeded: true }));
    if (!this.#findings?.isEnforced) throw this.failure;
    await this.#apply();
  }

  /** For the health check. Renews the policies and starts a probe if either is due, but does not wait for the probe. */
  async maintain(image: string): Promise<void> {
    if (performance.now() >= this.#renewAt) await this.#apply();
    if (!this.#probes.isBusy) void this.#probes.run(() => this.#probeIfDue(image, { isNeeded: false }));
  }

  async #probeIfDue(image: string, { isNeeded }: { isNeeded: boolean }): Promise<void> {
    if (!this.#probe || (performance.now() < this.#probeAt && (this.#findings || !isNeeded))) return;
    try {
      await this.#apply();
      this.#findings = await this.#probe(image);
      this.failure = this.#findings.isEnforced ? undefined : ignored();
    } catch (error) {
      // If an earlier probe has succeeded, its findings remain valid.
      if (!this.#findings) this.failure = ComputerError.from(error);
    }
    this.#probeAt = performance.now() + FINDINGS_MS[this.#findings?.isEnforced ? 'enforced' : 'otherwise'];
  }

  /**
   * The egress policy lists the name servers. Until a probe has found those, an earlier daemon's policy is left as is.
   */
  async #apply(): Promise<void> {
    const policies = [
      isolatingPolicy(this.#rules),
      ...(this.#probe ? [probePolicy(this.#rules)] : []),
      ...(this.#findings ? [egressPolicy(this.#rules, this.#findings.resolvers)] : []),
    ];
    await this.#cluster.request('writing the network policies', (api) => applyPolicies(api, policies));
    this.#renewAt = performance.now() + RENEW_MS;
  }
}

function ignored(): ComputerError {
  return new ComputerError(
    'provider-unavailable',
    "The cluster's CNI ignores network policies: an isolated Pod has reached another. Computers would reach the whole cluster.",
    {
      reason: 'policies_ignored',
      retryable: false,
      hint: 'Turn on their enforcement, or use a CNI such as Calico or Cilium. To run without, give the provider "unenforcedNetwork": true.',
    },
  );
}
