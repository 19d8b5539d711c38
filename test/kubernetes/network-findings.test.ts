import { expect, test } from 'vitest';
import { isNodeReached, refusalOf } from '../../src/providers/kubernetes/network-findings.js';

const socat = (error) => `2026/01/01 00:00:00 socat[7] E connect(5, AF=2 10.88.0.1:10250, 16): ${error}`;
const [refused, timedOut] = [socat('Connection refused'), socat('Connection timed out')];

test.for([
  ['a connection', 'connected', timedOut, true],
  ['a connection, under a CNI that blocks by refusing', 'connected', refused, true],
  ['a refusal', refused, timedOut, true],
  ['a refusal, under a CNI that blocks by refusing', refused, refused, false],
  ['a time-out', timedOut, timedOut, false],
  ["a firewall's prohibition", socat('No route to host'), timedOut, false],
])('whether the node is reached, after %s', ([, node, listener, isReached]) => {
  expect(isNodeReached({ node, listener })).toBe(isReached);
});

test.for(['', 'bash: socat: command not found'])('the answer %j is not taken for a blocked connection', (node) => {
  expect(() => isNodeReached({ node, listener: timedOut })).toThrow('cannot tell');
});

test.for([
  [{ isEnforced: true, reachesNode: false }, false, undefined],
  [{ isEnforced: true, reachesNode: true }, false, 'node_reachable'],
  [{ isEnforced: true, reachesNode: true }, true, undefined],
  [{ isEnforced: false, reachesNode: true }, false, 'policies_ignored'],
  [{ isEnforced: false, reachesNode: true }, true, 'policies_ignored'],
])('with the findings %j and reachableNode %s, the refusal is %s', ([findings, reachableNode, reason]) => {
  expect(refusalOf({ ...findings, resolvers: [] }, { reachableNode })?.reason).toBe(reason);
});
