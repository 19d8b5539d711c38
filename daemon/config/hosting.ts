/** The keys that say how a host is shared among its Users. */
import { isIP } from 'node:net';
import * as z from 'zod';
import { DAY_MS, MINUTE_MS, SECOND_MS } from '../../src/base/units.js';

const idleMs = (minutes: number) =>
  z
    .int()
    .min(SECOND_MS)
    .max(3660 * DAY_MS)
    .nullable()
    .default(minutes * MINUTE_MS);
const limit = (byDefault: number) => z.int().min(1).max(1_000_000).default(byDefault);

const range = z.union(
  [z.ipv4(), z.cidrv4(), z.ipv6(), z.cidrv6()],
  'write an address or a range, such as 10.1.2.3 or 10.1.0.0/16',
);

function isNameServer(text: string): boolean {
  const [, bracketed, plain, port = 53] = /^(?:\[(.*)\]|([\d.]+)):(\d+)$/.exec(text) ?? [];
  return isIP(bracketed ?? plain ?? text) > 0 && Number(port) >= 1 && Number(port) <= 65_535;
}

const nameServer = z.string().trim().refine(isNameServer, 'write an address, such as 10.0.0.2 or 10.0.0.2:5353');

export const hostingKeys = {
  idle: z
    .strictObject({
      pauseAfterMs: idleMs(5),
      hibernateAfterMs: idleMs(60),
      desktopAfterMs: idleMs(60),
      browserAfterMs: idleMs(30),
    })
    .prefault({}),
  limits: z
    .strictObject({
      callsPerUser: limit(512),
      streamsPerUser: limit(256),
      callsPerSecond: limit(2000),
      connectionsPerUser: limit(128),
      connections: limit(4096),
      inFlightMiBPerUser: limit(64),
      inFlightMiB: limit(256),
      gatewayConnectionsPerUser: limit(512),
      gatewayConnections: limit(2048),
      gatewayMiBPerSecond: limit(1024),
      diskReserveMiB: z.int().min(0).max(1_073_741_824).default(2048),
    })
    .prefault({}),
  timeline: z
    .strictObject({
      days: z.number().positive().max(3650).default(7),
      quotaMiB: z.int().min(1).max(1_048_576).default(1024),
    })
    .prefault({}),
  network: z
    .strictObject({
      name: z
        .string()
        .regex(/^[a-z][a-z0-9-]{0,31}$/, 'use up to 32 lower-case letters, digits and hyphens')
        .default('computerd'),
      allow: z.array(range).max(1000).default([]),
      internet: z.boolean().default(true),
      resolvers: z.array(nameServer).max(10).default([]),
    })
    .prefault({}),
};
