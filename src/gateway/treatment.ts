import type { NetworkTerms } from '../computers/network.js';
import type { Secret } from '../computers/record.js';
import { covers, type Destination, isAddress, WEB_PORTS } from '../protocol/hosts.js';
import { allowedBy } from '../protocol/recipe.js';
import type { Beginning } from './client-hello.js';
import { Refusal } from './refusal.js';

/** What a Computer's terms say about one destination. */
export interface Treatment {
  isAllowed: boolean;
  /** Many sites share an address. So under a list, a connection must ask its server for the host that it named. */
  checksName: boolean;
  secrets: Secret[];
}

export function treatmentOf({ network, secrets }: NetworkTerms, destination: Destination): Treatment {
  const allowed = allowedBy(network);
  return {
    isAllowed: allowed?.some((rule) => covers(rule, destination)) ?? true,
    checksName: allowed !== undefined,
    secrets: secrets.filter(({ hosts }) => hosts.some((rule) => covers(rule, destination, [WEB_PORTS.https]))),
  };
}

/** Whether a connection that began under one treatment may go on under another. A new value is no reason to end it. */
export function outlasts(old: Treatment, now: Treatment): boolean {
  const namesOf = ({ secrets }: Treatment) =>
    secrets
      .map(({ name }) => name)
      .sort()
      .join();
  return now.isAllowed && (old.checksName || !now.checksName) && namesOf(old) === namesOf(now);
}

/** On other ports than 443 a protocol may be anything, and TLS often names no host. */
export function objectionTo(beginning: Beginning, destination: Destination): Refusal | undefined {
  const isHttps = destination.port === WEB_PORTS.https;
  const wrongProtocol = () => new Refusal(destination, 'wrong_protocol');
  if (beginning.kind === 'other') return isHttps ? wrongProtocol() : undefined;
  const { isSound, host } = beginning;
  if (!isSound) return wrongProtocol();
  if (host === undefined) return isHttps && !isAddress(destination.host) ? wrongProtocol() : undefined;
  return host === destination.host ? undefined : new Refusal({ ...destination, host }, 'other_name');
}
