import 'reflect-metadata/lite';
import { createECDH, createPrivateKey, generateKeyPairSync, type KeyObject, webcrypto } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import * as x509 from '@peculiar/x509';
import { LRUCache } from 'lru-cache';
import { DAY_MS } from '../base/units.js';
import { isAddress, withoutBrackets } from '../protocol/hosts.js';

const CURVE = { name: 'ECDSA', namedCurve: 'P-256' };
const signingAlgorithm = { name: 'ECDSA', hash: 'SHA-256' };

/** Fixed, so that a program which trusted the authority under one daemon still does under the next. */
const ISSUER = { name: 'CN=computerd gateway', notBefore: new Date('2020-01-01'), notAfter: new Date('2049-12-31') };

const CERTIFICATES = { keptMax: 64, validMs: 7 * DAY_MS };

async function keysOf(key: KeyObject): Promise<webcrypto.CryptoKeyPair> {
  const { d, ...open } = key.export({ format: 'jwk' });
  return {
    privateKey: await webcrypto.subtle.importKey('jwk', { ...open, d }, CURVE, false, ['sign']),
    publicKey: await webcrypto.subtle.importKey('jwk', open, CURVE, true, ['verify']),
  };
}

function keyFrom(seed: Buffer): KeyObject {
  const pair = createECDH('prime256v1');
  pair.setPrivateKey(seed);
  const point = pair.getPublicKey();
  const [d, x, y] = [seed, point.subarray(1, 33), point.subarray(33)].map((part) => part.toString('base64url'));
  return createPrivateKey({ key: { kty: 'EC', crv: CURVE.namedCurve, d, x, y }, format: 'jwk' });
}

/** The certificate authority that one Computer trusts. Its key never leaves the daemon. */
export class Authority {
  readonly pem: string;
  readonly #keys: webcrypto.CryptoKeyPair;
  readonly #contexts = new LRUCache<string, Promise<SecureContext>>({
    ...{ max: CERTIFICATES.keptMax, ttl: DAY_MS },
    memoMethod: (host) => this.#issue(host),
  });

  private constructor(keys: webcrypto.CryptoKeyPair, pem: string) {
    this.#keys = keys;
    this.pem = pem;
  }

  /** The same 32 bytes give the same authority, so nothing needs storing. */
  static async from(seed: Buffer): Promise<Authority> {
    const keys = await keysOf(keyFrom(seed));
    const extensions = [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ];
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      ...ISSUER,
      keys,
      signingAlgorithm,
      extensions,
    });
    return new Authority(keys, certificate.toString('pem'));
  }

  /** What ends TLS in the name of this host. */
  contextFor(host: string): Promise<SecureContext> {
    return this.#contexts.memo(host);
  }

  async #issue(host: string): Promise<SecureContext> {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: CURVE.namedCurve });
    const name = { type: isAddress(host) ? ('ip' as const) : ('dns' as const), value: withoutBrackets(host) };
    const certificate = await x509.X509CertificateGenerator.create({
      ...{ subject: 'O=computerd gateway', issuer: ISSUER.name, signingAlgorithm, signingKey: this.#keys.privateKey },
      ...{ notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + CERTIFICATES.validMs) },
      publicKey: (await keysOf(privateKey)).publicKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([name]),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(this.#keys.publicKey),
      ],
    });
    const key = privateKey.export({ format: 'pem', type: 'pkcs8' });
    return createSecureContext({ key, cert: certificate.toString('pem') });
  }
}
