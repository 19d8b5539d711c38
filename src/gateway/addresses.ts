import { lookup } from 'node:dns/promises';
import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { LRUCache } from 'lru-cache';
import { MINUTE_MS } from '../base/units.js';
import { withoutBrackets } from '../protocol/hosts.js';
import { DENIED } from '../providers/network-rules.js';

/** A `BlockList` matches IPv4 addresses against IPv6 ranges too, so that `::/8` would cover them all. */
class Ranges {
  readonly #lists = { ipv4: new BlockList(), ipv6: new BlockList() };

  constructor(ranges: string[]) {
    for (const [address = '', bits] of ranges.map((range) => range.split('/'))) {
      const family = familyOf(address);
      if (bits === undefined) this.#lists[family].addAddress(address, family);
      else this.#lists[family].addSubnet(address, Number(bits), family);
    }
  }

  has(address: string): boolean {
    return this.#lists[familyOf(address)].check(address, familyOf(address));
  }
}

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

const PRIVATE = new Ranges([...DENIED.ip, ...DENIED.ip6]);

/** The addresses of this machine and of remote engines, which may well be public, and may trust what comes from here. */
export function ownAddresses(engineUrls: string[]): () => Promise<string[]> {
  const urls = engineUrls.filter((url) => URL.canParse(url));
  const names = urls.flatMap((url) => withoutBrackets(new URL(url).hostname) || []);
  const found = new LRUCache<string, { address: string }[]>({
    ...{ max: names.length + 1, ttl: MINUTE_MS },
    // A name may be an alias that only `ssh` knows.
    fetchMethod: (name, earlier) => lookup(name, { all: true }).catch(() => earlier ?? []),
  });
  return async () => {
    const engines = await Promise.all(names.map((name) => found.fetch(name)));
    return [...engines, ...Object.values(networkInterfaces())].flatMap(
      (all) => all?.map(({ address }) => address) ?? [],
    );
  };
}

export interface AddressSettings {
  internet: boolean;
  /** The operator's exceptions. */
  allow: string[];
}

/** The network rules as a decision on one address: why the gateway must not dial it, if it must not. */
export function addressRules({ internet, allow }: AddressSettings) {
  const exceptions = new Ranges(allow);
  return (address: string, own: string[]): 'private_address' | 'no_internet' | undefined => {
    if (exceptions.has(address)) return undefined;
    if (PRIVATE.has(address) || new Ranges(own).has(address)) return 'private_address';
    return internet ? undefined : 'no_internet';
  };
}
