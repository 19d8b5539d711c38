import { expect, test } from 'vitest';
import { addressRules, ownAddresses } from '../../src/gateway/addresses.js';
import { covers, hostRule } from '../../src/protocol/hosts.js';

test.for([
  [' Example.COM. ', 'example.com'],
  ['*.bücher.example:0443', '*.xn--bcher-kva.example:443'],
  ['0x7f.1:*', '127.0.0.1:*'],
  ['[2001:DB8:0::1]:22', '[2001:db8::1]:22'],
  ['*:22', '*:22'],
])('the rule %j is %s', ([text, rule]) => expect(hostRule.parse(text)).toBe(rule));

test.for([
  '',
  'https://example.com',
  'example.com/path',
  'a*.example.com',
  '*.*',
  '*.10.0.0.1',
  'example.com:0',
  'me@example.com',
  '10.0.0.0/8',
])('%j is no rule', (text) =>
  expect(hostRule.safeParse(text).error.issues[0].message).toContain('without a scheme or a path'),
);

test.for([
  ['example.com', 'example.com', 443, true],
  ['example.com', 'example.com', 22, false],
  ['example.com', 'www.example.com', 443, false],
  ['example.com:22', 'example.com', 443, false],
  ['*.example.com', 'a.b.example.com', 80, true],
  ['*.example.com', 'example.com', 80, false],
  ['*.example.com', 'badexample.com', 80, false],
  ['[2001:db8::1]', '[2001:db8::1]', 443, true],
  ['*:*', '203.0.113.1', 5432, true],
])('%s covers %s:%i: %s', ([rule, host, port, isCovered]) => expect(covers(rule, { host, port })).toBe(isCovered));

const OWN = '203.0.113.7';
const decide = (settings) => (address) => addressRules({ internet: true, allow: [], ...settings })(address, [OWN]);

test("this machine's addresses and those of remote engines count as the host's own", async () => {
  const own = await ownAddresses(['unix:///run/docker.sock', `tcp://${OWN}:2376`, 'ssh://me@[2001:db8::7]'])();
  expect(own).toEqual(expect.arrayContaining(['127.0.0.1', OWN, '2001:db8::7']));
});

test.for([
  ...[OWN, '0.0.0.0', '127.0.0.1', '10.1.2.3', '172.16.0.1', '192.168.1.1', '100.64.0.1', '224.0.0.1'],
  ...['169.254.169.254', '168.63.129.16', '::', '::1', '::ffff:10.0.0.1', '64:ff9b::a00:1', 'fd00:ec2::254', 'fe80::1'],
])('%s is never dialled', (address) => expect(decide()(address)).toBe('private_address'));

test('a public address is dialled unless the internet is off, and an exception always is', () => {
  const addresses = ['203.0.113.8', '2001:db8::1', '10.1.2.3', '10.2.0.1'];
  const allow = ['10.1.0.0/16'];
  expect(addresses.map(decide({ allow }))).toEqual([undefined, undefined, undefined, 'private_address']);
  expect(addresses.map(decide({ allow, internet: false }))).toEqual([
    'no_internet',
    'no_internet',
    undefined,
    'private_address',
  ]);
});
