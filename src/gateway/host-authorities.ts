import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';

/** Where an administrator puts a company's authority, on Debian, Fedora and SUSE. */
const ANCHORS = ['/usr/local/share/ca-certificates', '/etc/pki/ca-trust/source/anchors', '/etc/pki/trust/anchors'];

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

function orNothing(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** The certificates that the host trusts beside the public ones, as PEM. */
export function hostAuthorities({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE } = process.env): string[] {
  const anchors = ANCHORS.flatMap((directory) =>
    orNothing(() => readdirSync(directory, { recursive: true, encoding: 'utf8' }).map((name) => join(directory, name))),
  );
  const found = [NODE_EXTRA_CA_CERTS ?? [], SSL_CERT_FILE ?? [], anchors]
    .flat()
    .flatMap((path) => orNothing(() => readFileSync(path, 'latin1').match(CERTIFICATE) ?? []));
  const keyOf = (pem: string) => pem.replace(/\s/g, '');
  const own = new Map(found.map((pem) => [keyOf(pem), pem]));
  for (const pem of rootCertificates) own.delete(keyOf(pem));
  return [...own.values()];
}
