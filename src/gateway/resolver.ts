import { Resolver } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { MINUTE_MS, SECOND_MS } from '../base/units.js';
import { codeOf } from '../protocol/errors.js';
import { isAddress, withoutBrackets } from '../protocol/hosts.js';

const QUERY = { timeout: 2 * SECOND_MS, tries: 2 };
const KEPT = { max: 4096, ttl: MINUTE_MS };

function inHostsFile(host: string): string[] {
  try {
    const lines = readFileSync('/etc/hosts', 'utf8').toLowerCase().replace(/#.*/g, '').split('\n');
    return lines
      .map((line) => line.trim().split(/\s+/))
      .flatMap(([address = '', ...names]) => (isIP(address) && names.includes(host) ? address : []));
  } catch {
    return [];
  }
}

/**
 * Finds a host's addresses. It does not use the system's `getaddrinfo`, whose few threads also do the daemon's file work,
 * and which a Computer could fill with names that never answer.
 */
export class HostResolver {
  readonly #servers: string[];
  readonly #known = new LRUCache<string, string[]>(KEPT);

  /** Without servers, the host's are asked. */
  constructor(servers: string[]) {
    this.#servers = servers;
  }

  /** IPv4 comes first. Rejects if there is no address. */
  async resolve(host: string): Promise<string[]> {
    if (isAddress(host)) return [withoutBrackets(host)];
    const known = this.#known.get(host) ?? inHostsFile(host);
    return known.length > 0 ? known : this.#ask(host);
  }

  async #ask(host: string): Promise<string[]> {
    // A resolver reads the host's settings only once, and a laptop's change.
    const resolver = new Resolver(QUERY);
    if (this.#servers.length > 0) resolver.setServers(this.#servers);
    const answers = await Promise.allSettled([
      resolver.resolve4(host, { ttl: true }),
      resolver.resolve6(host, { ttl: true }),
    ]);
    const records = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
    const [first] = answers;
    if (records.length === 0)
      throw new Error(`${host} does not resolve (${first.status === 'rejected' ? codeOf(first.reason) : 'ENODATA'})`);
    const addresses = records.map(({ address }) => address);
    const ttl = Math.min(KEPT.ttl, ...records.map((record) => record.ttl * SECOND_MS));
    if (ttl > 0) this.#known.set(host, addresses, { ttl });
    return addresses;
  }
}
