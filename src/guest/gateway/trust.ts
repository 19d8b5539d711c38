/** Makes programs trust the gateway's authority and the host's own, without changing what the User has installed. */
import { mkdirSync, readFileSync, renameSync, watch, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { rootCertificates } from 'node:tls';
import { RUN_DIRECTORY } from '../../wire/guest.js';

const SYSTEM_BUNDLE = '/etc/ssl/certs/ca-certificates.crt';
const SYSTEM_WGETRC = '/etc/wgetrc';

const BUNDLE = `${RUN_DIRECTORY}/ca-bundle.crt`;
const ADDED = `${RUN_DIRECTORY}/ca-added.crt`;
const WGETRC = `${RUN_DIRECTORY}/wgetrc`;

export const CHROMIUM_POLICY = '/etc/chromium/policies/managed/gateway.json';
export const APT_SETTINGS = '/etc/apt/apt.conf.d/90computerd-gateway';

export const TRUST_VARIABLES = {
  ...{ SSL_CERT_FILE: BUNDLE, CURL_CA_BUNDLE: BUNDLE, REQUESTS_CA_BUNDLE: BUNDLE },
  ...{ GIT_SSL_CAINFO: BUNDLE, PIP_CERT: BUNDLE, NODE_EXTRA_CA_CERTS: ADDED, SYSTEM_WGETRC: WGETRC },
};

/** A custom image may lack a file or keep `box` from writing it, and a full disk must not keep a Computer from starting. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const textOf = (path: string) => attempt(() => readFileSync(path, 'utf8'));

function replace(path: string, text: string): void {
  if (textOf(path) === text) return;
  attempt(() => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new~`, text);
    renameSync(`${path}.new~`, path);
  });
}

export class Trust {
  #authorities: string[] = [];

  /** The bundle follows the system's, to which a User may add with `update-ca-certificates`. */
  constructor() {
    const onChange = (_: string, name: string | null) => name === basename(SYSTEM_BUNDLE) && this.#writeBundle();
    attempt(() => watch(dirname(SYSTEM_BUNDLE), onChange).on('error', () => {}));
  }

  set(authorities: string[]): void {
    this.#authorities = authorities;
    this.#writeBundle();
    replace(ADDED, authorities.join('\n'));
    replace(WGETRC, `${textOf(SYSTEM_WGETRC) ?? ''}\nca_certificate = ${BUNDLE}\n`);
    replace(APT_SETTINGS, `Acquire::https::CaInfo "${BUNDLE}";\n`);
    const CACertificates = authorities.map((pem) => pem.replace(/-----.*?-----|\s/g, ''));
    replace(CHROMIUM_POLICY, JSON.stringify({ CACertificates }));
  }

  #writeBundle(): void {
    replace(BUNDLE, [...this.#authorities, textOf(SYSTEM_BUNDLE) ?? rootCertificates.join('\n'), ''].join('\n'));
  }
}
