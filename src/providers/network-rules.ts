import { isIP } from 'node:net';

export interface NetworkRules {
  /** The name of the engine's network, or the prefix of the names of the cluster's policies. */
  name: string;
  /** Addresses and ranges that Computers may reach, as exceptions to the rules. */
  allow: string[];
}

/** Private, shared, link-local (including cloud metadata services), loopback, multicast and reserved addresses. */
export const DENIED = {
  ip: [
    '0.0.0.0/8',
    '10.0.0.0/8',
    '100.64.0.0/10',
    '127.0.0.0/8',
    // Azure's endpoint on each host.
    '168.63.129.16/32',
    '169.254.0.0/16',
    '172.16.0.0/12',
    '192.0.0.0/24',
    '192.168.0.0/16',
    '198.18.0.0/15',
    '224.0.0.0/3',
  ],
  ip6: ['::/8', 'fc00::/7', 'fe80::/10', 'ff00::/8'],
};

/** The name servers in a `resolv.conf`. A link-local address loses its zone, such as `%eth0`. */
export function resolversIn(text: string): string[] {
  return [...text.matchAll(/^\s*nameserver\s+([\da-f.:]+)/gim)].flatMap(([, address = '']) =>
    isIP(address) ? address : [],
  );
}
