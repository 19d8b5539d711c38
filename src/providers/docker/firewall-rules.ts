export interface NetworkRules {
  /** Of the engine's network. */
  name: string;
  /** Addresses and ranges that Computers may reach after all. */
  allow: string[];
}

/** Private, shared, link-local (which has the clouds' metadata services), loopback, multicast and reserved addresses. */
const DENIED = {
  ip: [
    '0.0.0.0/8',
    '10.0.0.0/8',
    '100.64.0.0/10',
    '127.0.0.0/8',
    '169.254.0.0/16',
    '172.16.0.0/12',
    '192.0.0.0/24',
    '192.168.0.0/16',
    '198.18.0.0/15',
    '224.0.0.0/3',
  ],
  ip6: ['::/8', 'fc00::/7', 'fe80::/10', 'ff00::/8'],
};

/**
 * An nftables script that replaces this network's table in one step. A table of its own needs no place among the engine's
 * rules, and what it rejects stays rejected whatever those say.
 */
export function rulesFor({ name, allow }: NetworkRules, bridge: string): string {
  const table = `inet computerd_${name.replaceAll('-', '_')}`;
  const exceptions = [
    `iifname != "${bridge}" accept`,
    'ct direction reply accept',
    // The engine asks the host's name servers from the Computer's address, and those are often private.
    'meta l4proto { tcp, udp } th dport 53 accept',
    ...allow.map((range) => `${range.includes(':') ? 'ip6' : 'ip'} daddr ${range} accept`),
  ];
  const chain = (hook: string, rules: string[]) => [
    `chain ${hook} {`,
    `type filter hook ${hook} priority -10;`,
    ...rules,
    '}',
  ];
  const denials = Object.entries(DENIED).map(([family, ranges]) => `${family} daddr { ${ranges.join(', ')} } reject`);
  return [
    `table ${table}`,
    `delete table ${table}`,
    `table ${table} {`,
    ...chain('input', [...exceptions, 'reject']),
    ...chain('forward', [`iifname "${bridge}" oifname "${bridge}" drop`, ...exceptions, ...denials]),
    '}\n',
  ].join('\n');
}
