import { DENIED, type NetworkRules } from '../network-rules.js';

const goingTo = (range: string) => `${range.includes(':') ? 'ip6' : 'ip'} daddr ${range}`;

/**
 * An nftables script that replaces this network's table atomically. With a separate table, the rules need no position
 * among the engine's own, and a packet that they reject stays rejected whatever the engine's rules say.
 */
export function rulesFor({ name, allow }: NetworkRules, bridge: string, resolvers: string[]): string {
  const table = `inet computerd_${name.replaceAll('-', '_')}`;
  const exceptions = [
    `iifname != "${bridge}" accept`,
    'ct direction reply accept',
    // The engine queries the host's name servers from the Computer's address, and those servers are often private.
    ...resolvers.map((address) => `${goingTo(address)} meta l4proto { tcp, udp } th dport 53 accept`),
    ...allow.map((range) => `${goingTo(range)} accept`),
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
